import { INFRA_ID_LABEL } from '../../description/labels';
import { typedPath } from '../../util/paths';

/** The dry run meets every guard before anything is changed. */
export function applyLine(infraId: string, paths: string[]): string {
  const options = `--server-side -l ${INFRA_ID_LABEL}=${infraId} -R ${paths.map(part => `-f ${typedPath(part)}`).join(' ')}`;
  return `kubectl apply --dry-run=server ${options} && kubectl apply ${options}`;
}
