import { createHash, createPublicKey, KeyObject, sign } from 'node:crypto';
import type * as Schema from '@peculiar/asn1-schema';
import type * as X509 from '@peculiar/asn1-x509';
import { pem } from '../util/encoding';

const SHA256_WITH_RSA = '1.2.840.113549.1.1.11';
const COMMON_NAME = '2.5.4.3';
const ORGANIZATION = '2.5.4.10';
const LIFETIME_YEARS = 20;
/** A VM's clock can be a time zone behind until it has synchronized. */
export const BACKDATE_MS = 24 * 60 * 60 * 1000;

export interface Subject {
  readonly commonName: string;
  readonly organizations?: readonly string[];
}

/** A client certificate, or with `serverName` a server's. */
export interface LeafRequest extends Subject {
  readonly serverName?: string;
  /** Without it, a certificate lasts as long as its CA. */
  readonly validity?: { readonly notBefore: Date; readonly notAfter: Date };
}

/** These take a third of the command's start to load, and `proxy`, which starts for every connection, needs neither. */
function asn1(): typeof Schema & { x509: typeof X509 } {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return { ...require('@peculiar/asn1-schema'), x509: require('@peculiar/asn1-x509') };
}

function distinguishedName({ commonName, organizations = [] }: Subject): X509.Name {
  const { x509 } = asn1();
  const part = (type: string, utf8String: string): X509.RelativeDistinguishedName => {
    const value = new x509.AttributeValue({ utf8String });
    return new x509.RelativeDistinguishedName([new x509.AttributeTypeAndValue({ type, value })]);
  };
  return new x509.Name([...organizations.map(name => part(ORGANIZATION, name)), part(COMMON_NAME, commonName)]);
}

function extension(extnID: string, critical: boolean, value: object): X509.Extension {
  const { AsnConvert, OctetString, x509 } = asn1();
  return new x509.Extension({ extnID, critical, extnValue: new OctetString(AsnConvert.serialize(value)) });
}

function publicKeyDer(key: KeyObject): Buffer {
  return createPublicKey(key).export({ format: 'der', type: 'spki' });
}

function fingerprint(publicKey: Buffer, length: number): Buffer {
  return createHash('sha256').update(publicKey).digest().subarray(0, length);
}

/**
 * Issues certificates. The same request always gives the same bytes: RSA signatures hold no randomness, the serial
 * number comes from the subject's key, and the dates come from the day on which the identity was created.
 */
export class CertificateAuthority {
  private readonly keyId: Buffer;
  private clientExtensions?: X509.Extension[];

  constructor(private readonly commonName: string, private readonly key: KeyObject, private readonly createdAt: Date) {
    this.keyId = fingerprint(publicKeyDer(key), 20);
  }

  selfSign(): string {
    const { x509 } = asn1();
    const { digitalSignature, keyEncipherment, keyCertSign } = x509.KeyUsageFlags;
    return this.sign({ commonName: this.commonName }, this.key, [
      extension(x509.id_ce_keyUsage, true, new x509.KeyUsage(digitalSignature + keyEncipherment + keyCertSign)),
      extension(x509.id_ce_basicConstraints, true, new x509.BasicConstraints({ cA: true })),
      extension(x509.id_ce_subjectKeyIdentifier, false, new x509.SubjectKeyIdentifier(this.keyId)),
    ]);
  }

  issue(request: LeafRequest, key: KeyObject): string {
    const { x509 } = asn1();
    const { serverName } = request;
    if (!serverName) {
      this.clientExtensions ??= this.leafExtensions(x509.id_kp_clientAuth);
      return this.sign(request, key, this.clientExtensions);
    }
    const names = new x509.SubjectAlternativeName([new x509.GeneralName({ dNSName: serverName })]);
    const extensions = this.leafExtensions(x509.id_kp_serverAuth);
    return this.sign(request, key, [...extensions, extension(x509.id_ce_subjectAltName, false, names)]);
  }

  private leafExtensions(usage: string): X509.Extension[] {
    const { x509 } = asn1();
    const keyIdentifier = new x509.KeyIdentifier(this.keyId);
    return [
      extension(x509.id_ce_keyUsage, true, new x509.KeyUsage(x509.KeyUsageFlags.digitalSignature)),
      extension(x509.id_ce_extKeyUsage, false, new x509.ExtendedKeyUsage([usage])),
      extension(x509.id_ce_basicConstraints, true, new x509.BasicConstraints({ cA: false })),
      extension(x509.id_ce_authorityKeyIdentifier, false, new x509.AuthorityKeyIdentifier({ keyIdentifier })),
    ];
  }

  private sign(subject: LeafRequest, key: KeyObject, extensions: X509.Extension[]): string {
    const { AsnConvert, x509 } = asn1();
    const publicKey = publicKeyDer(key);
    const notBefore = new Date(this.createdAt.getTime() - BACKDATE_MS);
    const notAfter = new Date(this.createdAt);
    notAfter.setUTCFullYear(notAfter.getUTCFullYear() + LIFETIME_YEARS);
    const signatureAlgorithm = new x509.AlgorithmIdentifier({ algorithm: SHA256_WITH_RSA, parameters: null });
    const tbsCertificate = new x509.TBSCertificate({
      version: x509.Version.v3,
      // The leading 1 keeps the serial positive and minimally encoded.
      serialNumber: Uint8Array.from([1, ...fingerprint(publicKey, 15)]).buffer,
      signature: signatureAlgorithm,
      issuer: distinguishedName({ commonName: this.commonName }),
      validity: new x509.Validity(subject.validity ?? { notBefore, notAfter }),
      subject: distinguishedName(subject),
      subjectPublicKeyInfo: AsnConvert.parse(publicKey, x509.SubjectPublicKeyInfo),
      extensions: new x509.Extensions(extensions),
    });
    const signature = sign('sha256', Buffer.from(AsnConvert.serialize(tbsCertificate)), this.key);
    const signatureValue = Uint8Array.from(signature).buffer;
    const certificate = new x509.Certificate({ tbsCertificate, signatureAlgorithm, signatureValue });
    return pem('CERTIFICATE', Buffer.from(AsnConvert.serialize(certificate)));
  }
}
