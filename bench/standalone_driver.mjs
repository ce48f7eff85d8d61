// As standalone_driver.c, for WebAssembly: node DRIVER MODULE WORKSPACE_BYTES SECONDS INPUTS BYTES...

import { readFileSync } from "node:fs";

const PAGE_BYTES = 65536;
const ALIGNMENT = 64;

const [workspaceBytes, seconds, inputs, ...sizes] = process.argv.slice(3).map(Number);
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]));
const { memory, model, __heap_base: heap } = instance.exports;

let top = heap.value;
const addresses = [...sizes, workspaceBytes].map((size) => {
  const address = Math.ceil(top / ALIGNMENT) * ALIGNMENT;
  top = address + size;
  return address;
});
memory.grow(Math.ceil(top / PAGE_BYTES));
const bytes = new Uint8Array(memory.buffer).fill(0xff, heap.value);

const given = readFileSync(0);
for (let i = 0, read = 0; i < inputs; read += sizes[i++]) {
  bytes.set(given.subarray(read, read + sizes[i]), addresses[i]);
}
let shortest = Infinity;
const deadline = performance.now() + 1000 * seconds;
do {
  const start = performance.now();
  const status = model(...addresses);
  if (status !== 0) throw new Error(`status ${status}`);
  shortest = Math.min(shortest, performance.now() - start);
} while (performance.now() < deadline);

for (let i = inputs; i < sizes.length; ++i) {
  process.stdout.write(bytes.slice(addresses[i], addresses[i] + sizes[i]));
}
console.error(shortest / 1000);
