import { Hardware } from './machine';
import { Project } from '../../support/synth';

/** Plays a platform's part. All that it knows of a cluster is what synth wrote. */
export interface Infra {
  /** Takes the output as `kubectl apply` or `terraform apply` would, and gives the names of the project's VMs. */
  apply(project: Project): Promise<string[]>;
  /** What a VM gets when it is switched on. */
  powerOn(vm: string): Promise<Hardware>;
  addressOf(vm: string): string;
  stop(): Promise<void>;
}
