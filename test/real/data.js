import { resolve } from "node:path";

export const getDataPath = (...parts) => resolve(process.env.TSUGI_TEST_DATA ?? "../shared/data", ...parts);
