import { randomUUID } from 'node:crypto';
import fs from 'node:fs';

/** Saves what jest has found for "npm run test:all", which names the folder. One suite may start jest several times. */
export default function keepResults(results) {
  const folder = process.env.VIRT_CLUSTER_RESULTS;
  const tests = results.testResults.flatMap(({ testResults }) => testResults.map(({ fullName, status }) => ({ fullName, status })));
  if (folder) fs.writeFileSync(`${folder}/${randomUUID()}.json`, JSON.stringify(tests));
  return results;
}
