import { INFRA_ID_LABEL } from '../../../description/labels';
import { typedPath } from '../../../util/paths';

/** The shell line that applies these paths. Its dry run lets every guard refuse before anything is changed. */
export function applyLine(infraId: string, paths: string[]): string {
  const files = paths.map(path => `-f ${typedPath(path)}`).join(' ');
  const options = `--server-side -l ${INFRA_ID_LABEL}=${infraId} -R ${files}`;
  return `kubectl apply --dry-run=server ${options} && kubectl apply ${options}`;
}
