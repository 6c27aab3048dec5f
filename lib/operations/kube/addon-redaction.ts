/* The API server, webhooks and charts quote an addon's values in their errors, in any wording. */

import fs from 'node:fs';
import { documentsOf, leavesOf } from './fields';
import { isHarmless } from './harmless';
import { DESIRED_STATE_FILE, PackedState } from '../../description/desired-state';
import { redact } from '../../util/redact';
import { Assets } from '../session/assets';

/** An error must be able to say which object it is about. */
const NAMES_OBJECT = /(^|\.)(apiVersion|kind|name|namespace|serviceAccountName|secretName)$/;
/** Their values are the API's own words, which errors are made of too. */
const DESCRIBES_API = ['CustomResourceDefinition', 'ClusterRole', 'Role'];

/** A value as a program may quote it: whole or by lines, escaped, and in or out of base64. */
function spellingsOf(value: string): string[] {
  const forms = [value, Buffer.from(value).toString('base64'), Buffer.from(value, 'base64').toString()];
  return forms.flatMap(form => [form, ...form.split('\n')])
    .flatMap(form => [form.trim(), JSON.stringify(form).slice(1, -1)]);
}

/** @param sources the addon's file, and the objects that it downloads */
export function redactAddonError(message: string, ...sources: string[]): string {
  const leaves = sources.flatMap(source => documentsOf(source))
    .filter(({ kind }) => !DESCRIBES_API.includes(String(kind)))
    .flatMap(document => leavesOf(document));
  const isShown = ([path, value]: [string, unknown]): boolean => NAMES_OBJECT.test(path) || isHarmless(path, value);
  const shown = new Set(leaves.filter(isShown).map(([, value]) => value));
  const secrets = leaves.filter(leaf => !isShown(leaf)).flatMap(([, value]) => value).filter(value => !shown.has(value))
    // A flag's value is quoted without its name.
    .flatMap(value => [String(value), String(value).replace(/^--?[\w.-]+=/, '')]).flatMap(spellingsOf)
    .filter(secret => secret.length > 3 && message.includes(secret))
    .sort((a, b) => b.length - a.length);
  // The refusal of a change to a Pod goes on with the Pod's old values.
  const start = message.replace(/(pod updates may not change fields)[^]*/, '$1 such as these');
  return redact(secrets.reduce((text, secret) => text.replaceAll(secret, '***'), start));
}

/** For a node's status and log, where an addon's error follows the addon's name. */
export function redactNodeText(assets: Assets, text: string): string {
  const isKnown = fs.existsSync(assets.path(DESIRED_STATE_FILE));
  const addons = isKnown ? assets.json<PackedState>(DESIRED_STATE_FILE).addons : [];
  return redact(addons.reduce((result, { name, file }) =>
    result.replace(new RegExp(`(?<=\\b${name}: ).+`, 'g'), error => redactAddonError(error, file)), text));
}
