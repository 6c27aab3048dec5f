/* etcd's flags. Their releases are the minor versions of etcd 3. */

import { cipherSuites, strings } from './shared';
import { catalog, Row, ValueType, words } from '../catalog';
import { Program } from '../flags';
import { choice, count, duration, int64, string, trueOrFalse, wholeNumber } from '../values';

/** The flag with which etcd accepts a peer from an address that is in no certificate. */
export const SKIP_PEER_CHECK = 'peer-skip-client-san-verification';

/** What this minor version of etcd calls that flag. */
export function skipPeerCheckIn(etcdMinor: number): string {
  return etcdMinor === 5 ? `experimental-${SKIP_PEER_CHECK}` : SKIP_PEER_CHECK;
}

/** etcd 3.6 has these flags both with and without "experimental-", 3.5 only with it, and 3.7 only without. */
function graduated(type: ValueType, names: string): Row {
  return [type, words(names).map(name => `experimental-${name}@-6 ${name}@6-`).join(' ')];
}

export const ETCD: Program = {
  name: 'etcd',
  releaseOf: target => ({ ...target, series: 'etcd 3.', minor: target.etcdMinor }),
  flags: catalog(
    [trueOrFalse, `
      auto-tls client-cert-auth enable-grpc-gateway enable-log-rotation enable-pprof enable-v2@-5
      experimental-compact-hash-check-enabled@-6 experimental-enable-lease-checkpoint@-6
      experimental-enable-lease-checkpoint-persist@-6 experimental-initial-corrupt-check@-6
      experimental-stop-grpc-service-on-defrag@-6 experimental-txn-mode-write-with-shared-buffer@-6 force-new-cluster
      initial-election-tick-advance peer-auto-tls peer-client-cert-auth pre-vote socket-reuse-address socket-reuse-port
      strict-reconfig-check unsafe-no-fsync`],
    [duration, `
      backend-batch-interval grpc-keepalive-interval grpc-keepalive-min-time grpc-keepalive-timeout raft-read-timeout
      raft-write-timeout warning-unary-request-duration@6-`],
    [count, `
      auth-token-ttl backend-batch-limit bcrypt-cost max-concurrent-streams max-learners@6- max-request-bytes
      max-snapshots max-txn-ops max-wals self-signed-cert-validity snapshot-count`],
    [wholeNumber(1, 50_000), 'election-timeout heartbeat-interval'],
    [int64, 'quota-backend-bytes'],
    [string, `
      auth-token auto-compaction-retention backend-bbolt-freelist-type cert-file client-cert-file client-crl-file
      client-key-file config-file data-dir discovery-srv discovery-srv-name initial-cluster-state initial-cluster-token
      key-file log-format@6- log-rotation-config-json logger name peer-cert-file peer-client-cert-file
      peer-client-key-file peer-crl-file peer-key-file peer-trusted-ca-file trusted-ca-file v2-deprecation wal-dir`],
    [strings, `
      advertise-client-urls client-cert-allowed-hostname cors feature-gates@6- host-whitelist
      initial-advertise-peer-urls initial-cluster listen-client-http-urls listen-client-urls listen-metrics-urls
      listen-peer-urls log-outputs peer-cert-allowed-cn peer-cert-allowed-hostname`],
    [choice('periodic revision'), 'auto-compaction-mode'],
    [choice('debug info warn error dpanic panic fatal'), 'log-level'],
    [choice('basic extensive'), 'metrics'],
    [choice('TLS1.2 TLS1.3'), 'tls-max-version tls-min-version'],
    [cipherSuites, 'cipher-suites'],
    graduated(trueOrFalse, `enable-distributed-tracing memory-mlock ${SKIP_PEER_CHECK}`),
    graduated(duration, `
      compact-hash-check-time compaction-sleep-interval corrupt-check-time downgrade-check-time warning-apply-duration
      watch-progress-notify-interval`),
    graduated(count, `
      bootstrap-defrag-threshold-megabytes compaction-batch-limit distributed-tracing-sampling-rate
      snapshot-catchup-entries`),
    graduated(string, 'distributed-tracing-address distributed-tracing-instance-id distributed-tracing-service-name'),
  ),
};
