import { BlockList } from "node:net";
import type { EC2, IpPermission } from "@aws-sdk/client-ec2";
import { UsageError } from "../../../util/errors.ts";
import type { Deployment } from "../../deployment.ts";

/** Selects the subnet, and a security group that allows only the coordinator's addresses to reach `port`. */
export async function prepareTaskNetwork(ec2: EC2, deployment: Deployment, port: number) {
  const { subnet: id, client_cidr } = deployment;
  // A client on the internet connects to the task's public address.
  const isExternal = Boolean(client_cidr && !isPrivateCidr(client_cidr));
  if (isExternal && Number(client_cidr?.split("/")[1]) < 24)
    throw new UsageError(`env.deployment.client_cidr ${client_cidr} is a public range wider than /24. Narrow it.`);
  const query = id ? { SubnetIds: [id] } : { Filters: [{ Name: "default-for-az", Values: ["true"] }] };
  const subnets = (await ec2.describeSubnets(query)).Subnets ?? [];
  // Chosen at random, since one default subnet has only about 4,000 addresses.
  const { SubnetId, VpcId, MapPublicIpOnLaunch } = subnets[Math.floor(Math.random() * subnets.length)] ?? {};
  if (!SubnetId || !VpcId) throw new UsageError("This AWS region has no default VPC. Set env.deployment.subnet.");

  const source = client_cidr ?? (await ec2.describeVpcs({ VpcIds: [VpcId] })).Vpcs?.[0]?.CidrBlock;
  const rule = { IpProtocol: "tcp", FromPort: port, ToPort: port, IpRanges: [{ CidrIp: source }] };
  const securityGroup = await ensureSecurityGroup(ec2, VpcId, `tsugi-${port}-from-${source}`, rule);
  // Without a public address, the subnet needs a NAT gateway to pull images.
  return { subnet: SubnetId, securityGroup, hasPublicIp: isExternal || Boolean(MapPublicIpOnLaunch), isExternal };
}

/** Many tasks may call this concurrently, so duplicate errors are ignored. */
async function ensureSecurityGroup(ec2: EC2, VpcId: string, GroupName: string, rule: IpPermission): Promise<string> {
  const Filters = [
    { Name: "vpc-id", Values: [VpcId] },
    { Name: "group-name", Values: [GroupName] },
  ];
  const findGroup = async () => (await ec2.describeSecurityGroups({ Filters })).SecurityGroups?.[0];
  const createGroup = () => ec2.createSecurityGroup({ VpcId, GroupName, Description: "Tsugi sandboxes" });
  const found = await findGroup();
  const GroupId = (found ?? (await createGroup().catch(ignoreDuplicateError)) ?? (await findGroup()))?.GroupId;
  if (!GroupId) throw new Error(`the security group ${GroupName} is not visible yet`);

  const rules = found?.IpPermissions ?? [];
  if (rules.some((existing) => serializeRule(existing) !== serializeRule(rule)))
    throw new UsageError(`The security group ${GroupName} has ingress rules that Tsugi did not create. Remove them.`);
  if (rules.length === 0)
    await ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions: [rule] }).catch(ignoreDuplicateError);
  return GroupId;
}

function serializeRule(rule: IpPermission): string {
  const cidrs = rule.IpRanges?.map(({ CidrIp }) => CidrIp);
  const otherCounts = [rule.Ipv6Ranges, rule.PrefixListIds, rule.UserIdGroupPairs].map((list) => list?.length ?? 0);
  return [rule.IpProtocol, rule.FromPort, rule.ToPort, cidrs, otherCounts].join();
}

function ignoreDuplicateError(error: Error): undefined {
  if (!error.name.endsWith(".Duplicate")) throw error;
}

const PRIVATE_RANGES = { "10.0.0.0": 8, "100.64.0.0": 10, "172.16.0.0": 12, "192.168.0.0": 16 };

function isPrivateCidr(cidr: string): boolean {
  const [address = "", prefix] = cidr.split("/");
  return Object.entries(PRIVATE_RANGES).some(([network, length]) => {
    const range = new BlockList();
    range.addSubnet(network, length);
    return Number(prefix) >= length && range.check(address);
  });
}
