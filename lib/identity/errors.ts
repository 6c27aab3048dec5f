/** A fault of the stored identity. The message says how to recover. */
export class IdentityError extends Error {}

/** No source holds this cluster's secrets. Secrets that are present but damaged are a plain `IdentityError`. */
export class SecretsAbsent extends IdentityError {}
