// Runs oidc-provider, which jest cannot load. Its development login takes any name and any password.
import { generateKeyPairSync } from 'node:crypto';
import https from 'node:https';

const { library, url, address, tls, clients } = JSON.parse(process.env.ISSUER);
const { default: Provider } = await import(library);
// The generator encodes the key, because on Node 20 exporting its key object can deadlock in a garbage collection.
const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048, publicKeyEncoding: { format: 'jwk' }, privateKeyEncoding: { format: 'jwk' } });
const provider = new Provider(url, {
  clients,
  jwks: { keys: [privateKey] },
  claims: { openid: ['sub', 'email', 'email_verified', 'groups', 'tenant'] },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, email: `${sub}@example.test`, email_verified: true, groups: ['developers', 'system:masters'], tenant: 'a$(b)' }),
  }),
});
https.createServer(tls, provider.callback()).listen(new URL(url).port, address, () => process.send('listening'));
