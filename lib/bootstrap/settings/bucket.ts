/* What a controller needs to send its snapshots of etcd to a bucket. */

import { NodeFile } from '../../cluster/props/pools';
import { ClusterSpec } from '../../cluster/spec';
import { Credentials } from '../../identity/credentials';
import { shellQuote } from '../../util/shell';
import { privateFile } from '../model/files';
import { scriptFiles } from '../model/scripts';

const DEFAULT_KEEP_DAYS = 30;

export function bucketFiles({ etcdSnapshots: { s3 }, infraId }: ClusterSpec, credentials: Credentials): NodeFile[] {
  if (!s3) return [];
  const { endpoint, bucket, region = 'us-east-1', prefix, keep, keepDays = keep ? undefined : DEFAULT_KEEP_DAYS } = s3;
  const settings = {
    BUCKET_URL: `${endpoint}/${bucket}`,
    BUCKET_FOLDER: prefix ? `${prefix}/${infraId}` : infraId,
    BUCKET_KEEP: keep,
    BUCKET_KEEP_DAYS: keepDays,
  };
  const lines = Object.entries(settings).map(([name, value = '']) => `${name}=${shellQuote(String(value))}\n`);
  // curl reads these from a file, because other processes can see a command line.
  const user = JSON.stringify(`${s3.accessKeyId}:${s3.secretAccessKey}`);
  const login = `aws-sigv4 = "aws:amz:${region}:s3"\nuser = ${user}\n`;
  const keys = credentials.snapshotKeys().map(({ passphrase, signingKey }, index) =>
    privateFile(index === 0 ? 'bucket/keys' : `bucket/keys-${index}`, `${passphrase}\n${signingKey}`));
  return [
    ...scriptFiles('bucket'),
    privateFile('bucket/settings', lines.join('')),
    privateFile('bucket/login', login),
    ...keys,
  ];
}
