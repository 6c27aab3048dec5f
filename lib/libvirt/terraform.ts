import { TerraformOutput, TerraformProvider, TerraformResource, TerraformResourceLifecycle, TerraformStack } from 'cdktf';
import { Construct } from 'constructs';
import { shortDigest } from '../identity/digest';

type Attributes = Record<string, unknown>;

/** Keeps Terraform from reading the text as a template. */
export function literal(text: string): string {
  return text.replace(/([$%])\{/g, '$1$1{');
}

/** The text as a string inside an expression. */
export function quoted(text: string): string {
  return literal(JSON.stringify(text));
}

class LibvirtProvider extends TerraformProvider {
  constructor(scope: Construct, id: string, private readonly uri: string, private readonly ownAlias: string) {
    super(scope, id, {
      terraformResourceType: 'libvirt',
      terraformProviderSource: 'dmacvicar/libvirt',
      terraformGeneratorMetadata: { providerName: 'libvirt', providerVersionConstraint: '>= 0.9.7, < 0.10.0' },
    });
  }

  override get alias(): string {
    return this.ownAlias;
  }

  protected override synthesizeAttributes(): Attributes {
    return { uri: literal(this.uri), alias: this.ownAlias };
  }
}

/**
 * One for each host and stack. Terraform needs the provider to destroy a cluster that has left the stack,
 * and the alias leaves the default one to the user's own resources.
 */
function providerFor(scope: Construct, uri: string): TerraformProvider {
  const stack = TerraformStack.of(scope);
  const alias = `virt_cluster_${shortDigest(uri)}`;
  return stack.node.tryFindChild(alias) as TerraformProvider | undefined ?? new LibvirtProvider(stack, alias, uri, alias);
}

export interface ResourceOptions {
  readonly lifecycle?: TerraformResourceLifecycle;
  readonly dependsOn?: Resource[];
}

/** A resource with the provider's own attribute names. The contract tests hold them against its schema. */
export class Resource extends TerraformResource {
  constructor(
    scope: Construct, id: string, type: string, private readonly attributes: Attributes, options: ResourceOptions & { provider?: TerraformProvider },
  ) {
    super(scope, id, { terraformResourceType: type, ...options });
  }

  /** As `replace_triggered_by` wants it. */
  get address(): string {
    return `${this.terraformResourceType}.${this.friendlyUniqueId}`;
  }

  /** A plain string and not a token, which is most of what cdktf spends a large synth on. */
  ref(attribute: string): string {
    return `\${${this.address}.${attribute}}`;
  }

  protected override synthesizeAttributes(): Attributes {
    return this.attributes;
  }
}

/** Adds one cluster's resources and outputs. Their logical ids come from names alone, so that moving the construct replaces nothing. */
export class Module {
  private readonly provider: TerraformProvider;

  constructor(private readonly scope: Construct, private readonly clusterName: string, uri: string) {
    this.provider = providerFor(scope, uri);
  }

  /** @param id unique in the cluster, whatever the type */
  resource(type: 'terraform_data' | `libvirt_${string}`, id: string, attributes: Attributes, options: ResourceOptions = {}): Resource {
    const provider = type === 'terraform_data' ? undefined : this.provider;
    const resource = new Resource(this.scope, id, type, attributes, { ...options, provider });
    resource.overrideLogicalId(`${this.clusterName}_${id}`);
    return resource;
  }

  output(id: string, description: string, value: string): void {
    new TerraformOutput(this.scope, id, { description, value: literal(value) }).overrideLogicalId(`${this.clusterName}_${id}`);
  }
}
