import { ClusterDescription, DescribedVm } from '../../description/cluster';

/** Stands for a VM that is no longer described. Only its names and its role are its own. */
export function formerVm(
  { infraId, vms: [model] }: ClusterDescription, name: string, role: DescribedVm['role'],
): DescribedVm {
  return { ...model, name, vmName: `${infraId}-${name}`, role, pool: undefined, host: undefined, dataDisks: [] };
}
