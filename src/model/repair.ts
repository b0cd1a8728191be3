import type { CallError } from "./failure.ts";
import { removeReasoning } from "./prompt.ts";
import type { Message } from "./types.ts";

const IMAGE_ERROR_PATTERN = /image|\bvision|multi-?modal/i;
const IMAGE_NOTICE =
  "\n(The model's provider rejected the image: it is too large or damaged, or the model takes no images.)";

/** Records which parts of one conversation the provider has rejected, and omits them from later requests. */
export class HistoryRepair {
  /** Changing the key or earlier messages invalidates signatures. This many messages are sent without reasoning. */
  #staleCount = 0;
  /** The Base64 data of each rejected image. */
  readonly #rejectedImages = new Set<string>();

  repairMessages(messages: Message[]): Message[] {
    // A shorter history was compacted, which has already removed the stale reasoning.
    if (messages.length < this.#staleCount) this.#staleCount = 0;
    return messages.map((message, index) => {
      if (message.role !== "tool") return index < this.#staleCount ? removeReasoning(message) : message;
      const images = message.images?.filter(({ base64 }) => !this.#rejectedImages.has(base64));
      return images?.length === message.images?.length
        ? message
        : { ...message, text: message.text + IMAGE_NOTICE, images };
    });
  }

  /** Returns whether `error` causes more of `messages` to be omitted, so that the request should be sent again. */
  recordError(error: CallError, messages: Message[]): boolean {
    if (error.kind === "stale-reasoning" && this.#staleCount < messages.length) {
      this.#staleCount = messages.length;
      return true;
    }
    if (error.kind !== "rejected" || !IMAGE_ERROR_PATTERN.test(error.message)) return false;
    const listImages = (startIndex: number) =>
      this.repairMessages(messages)
        .slice(startIndex)
        .flatMap((message) => (message.role === "tool" && message.images) || []);
    // The last step's images are omitted first, because that leaves the cached prefix unchanged.
    const lastImages = listImages(messages.findLastIndex(({ role }) => role === "assistant"));
    const images = lastImages.length > 0 ? lastImages : listImages(0);
    for (const { base64 } of images) this.#rejectedImages.add(base64);
    return images.length > 0;
  }
}
