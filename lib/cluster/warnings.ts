import { Construct } from 'constructs';

const WARNING = 'cdk-virt-cluster:warning';

/** Records a warning on the construct and prints it, unless the construct has the same one already. */
export function warn(scope: Construct, id: string, message: string): void {
  if (scope.node.metadata.some(({ type, data }) => type === WARNING && data.message === message)) return;
  scope.node.addMetadata(WARNING, { id, message });
  process.stderr.write(`Warning at ${scope.node.path} [${id}]: ${message}\n`);
}
