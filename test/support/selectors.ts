/** Whether a Kubernetes label selector takes these labels. */
export function matches({ matchLabels = {}, matchExpressions = [] }: any, labels: Record<string, string>) {
  return Object.entries(matchLabels).every(([key, value]) => labels[key] === value) && matchExpressions.every(({ key, operator, values }) => {
    if (operator !== 'In') throw new Error(`The tests know no operator ${operator}`);
    return values.includes(labels[key]);
  });
}

/** The labels of a VM's pod. */
export function launcherLabels(vm: any) {
  return { ...vm.spec.template.metadata.labels, 'kubevirt.io': 'virt-launcher' };
}
