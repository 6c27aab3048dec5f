import { baseUrl } from './downloads';
import { integer, matching, object, Reader, refine, requiredObject, secret, Shape, text } from './readers';
import { EtcdSnapshotOptions, SnapshotBucket } from '../props/snapshots';

const AWS_REGION = /\bs3[.-](?:dualstack\.)?([a-z]{2}(?:-[a-z]+)+-\d+)\.amazonaws\.com(?:\.cn)?$/;

/** White space around a key comes from the file or the page that it was copied from. */
const trimmed: Reader<string> = refine(text, value => value.trim());

function key(pattern: RegExp): Reader<string> {
  return secret(refine(trimmed, (value, field) => {
    if (!value) return field.report('is empty; if it comes from a variable, that is not set');
    return pattern.test(value) ? value : field.report('has a character that no such key has; copy it again');
  }));
}

const endpoint: Reader<string> = refine(baseUrl, (url, field) => url === new URL(url).origin
  ? url
  : field.refuse(url, 'give the server alone; the bucket, a folder and the keys have props of their own'));

const prefix: Reader<string> = refine(
  refine(text, value => value.replace(/^\/+|\/+$/g, '')),
  matching(/^([\w-][\w.-]*(\/[\w-][\w.-]*)*)?$/, 'give folders of letters, digits, "_", "-" and ".", joined by "/"'),
);

const s3: Reader<SnapshotBucket> = refine(requiredObject({
  endpoint,
  bucket: matching(/^[a-z\d][\w.-]{1,253}[a-z\d]$/i, 'give the name of the bucket alone, with no "s3://" or folder'),
  accessKeyId: key(/^[!-9;-~]+$/),
  secretAccessKey: key(/^[ -~]+$/),
  region: matching(/^[\w-]+$/, 'give a region, such as "eu-west-1"'),
  prefix,
  keep: integer(1, 10_000),
  keepDays: integer(1, 3650),
} satisfies Shape<SnapshotBucket>, 'endpoint', 'bucket', 'accessKeyId', 'secretAccessKey'), (given, field) => {
  const { hostname } = new URL(given.endpoint);
  if (hostname.startsWith(`${given.bucket}.s3`)) {
    return field.at('endpoint').refuse(given.endpoint, 'leave the bucket out of the host\'s name');
  }
  return { region: AWS_REGION.exec(hostname)?.[1], ...given };
});

export const etcdSnapshots = refine(object({
  intervalMinutes: integer(1, 7 * 24 * 60),
  keep: integer(0, 1000),
  s3,
} satisfies Shape<EtcdSnapshotOptions>), (given, field) => given.s3 && given.keep === 0
  ? field.at('keep').refuse(0, 'no snapshot would be taken for the bucket, so give at least 1')
  : given);
