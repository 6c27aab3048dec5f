import fs from 'node:fs';
import { newApp } from '../support/synth';

const { app, addCluster } = newApp('libvirt');
addCluster(JSON.parse(fs.readFileSync('description.json', 'utf8')));
app.synth();
