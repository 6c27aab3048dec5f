/* cloud-init takes its accounts in several forms. These functions read them as it does. */

import { isPlainObject, JsonObject, JsonValue } from '../../util/json';

/** The entries of `users`, each with its name. The name "default" stands for the image's user. */
export function usersOf({ users }: JsonObject): JsonObject[] {
  const named = (entry: JsonValue): JsonObject[] => isPlainObject(entry)
    ? [{ name: 'default', ...entry }]
    : String(entry ?? '').split(/[\s,]+/).filter(Boolean).map(name => ({ name }));
  if (!isPlainObject(users)) return [users ?? 'default'].flat().flatMap(named);
  return Object.entries(users).filter(([, settings]) => settings)
    .map(([name, settings]) => ({ ...isPlainObject(settings) && settings, name }));
}

/** The name of the default user, and those of its settings that the configuration changes. */
export function defaultUserOf({ user, system_info: system }: JsonObject, imageUser: string): JsonObject {
  const settings = (value: JsonValue | undefined): JsonObject => isPlainObject(value) ? value : {};
  const given = typeof user === 'string' && user ? { name: user } : settings(user);
  return { name: imageUser, ...settings(settings(system).default_user), ...given };
}
