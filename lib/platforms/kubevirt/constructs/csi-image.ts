import { Field } from '../../../cluster/input/faults';

export const PUBLISHED_CSI_IMAGE = 'quay.io/kubevirt/kubevirt-csi-driver';

/** The driver is root on every node, so whoever can move its image's tag can take over the cluster. */
export function pinnedImage(image: string | undefined, field: Field): string | undefined {
  // A tag with no number in it, such as latest or main, is meant to move.
  if (image && /@sha256:[0-9a-f]{64}$|^[^@]*:[\w.-]*\d[\w.-]*$/.test(image)) return image;
  return field.report('the driver runs privileged on every node, and its publisher has only a tag that moves. Give '
    + `"${PUBLISHED_CSI_IMAGE}@DIGEST", with the digest that "docker buildx imagetools inspect ${PUBLISHED_CSI_IMAGE}" `
    + 'prints, or a numbered tag in a registry of yours. In a cluster that has the driver, "kubectl describe pods '
    + '-n kube-system -l app.kubernetes.io/name=kubevirt-csi-node" shows the Image ID that runs');
}
