/**
 * By release of kube-network-policies, the commit whose `install.yaml` runs it, and that file's SHA-256. The publisher
 * updates the file after each release, so the one at a tag runs an earlier release.
 */
export const NETWORK_POLICY_MANIFESTS: Record<string, { commit: string; sha256: string }> = {
  '1.1.1': {
    commit: '45736824e47d8186759b8cccfe9663f16efea3bc',
    sha256: 'a8345bd40f74e812c7f2e13c40a841d4d6c7b1fc22e245750116072807a0f4ba',
  },
  '1.1.0': {
    commit: '9532904093da5c33b2a0ec73b632298ba40ef818',
    sha256: '5491e0364d32e74807bc80abcf4264a2e9b9a98c6d4a96cf55dc7770fae1aa19',
  },
  '1.0.0': {
    commit: '024c653ed570a4cd36103b39f7e7aac4585d84ce',
    sha256: '1421f02310c7b1b24171fb2561a082ded36a3f16a7524fa84c619ceb23d4e3f9',
  },
  '0.9.2': {
    commit: 'cefddee1e4dada4df15a3bd502fb2c13cfb6c2f7',
    sha256: 'ab0c50ca3c711241508f4f00789a2163a7c333758e37eaf0978e79119f6d4ff4',
  },
};
