// Writes a ZIP archive of files that are already compressed.

import { crc32 } from "./crc32.js";

const VERSION = 20;
const UTF8_NAMES = 1 << 11;
const STORED = 0;

/** @param {number} value */
const u16 = (value) => [value & 255, (value >>> 8) & 255];
/** @param {number} value */
const u32 = (value) => [...u16(value), ...u16(value >>> 16)];
/** @param {number} count */
const zeros = (count) => new Uint8Array(count);

/** @param {File[]} files */
export async function zip(files) {
  const now = new Date();
  const time = (now.getHours() << 11) | (now.getMinutes() << 5) | (now.getSeconds() >> 1);
  const date = ((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate();

  const entries = [];
  const directory = [];
  let offset = 0;
  for (const file of files) {
    const name = new TextEncoder().encode(file.name);
    const checksum = crc32(new Uint8Array(await file.arrayBuffer()));
    const facts = [
      ...[VERSION, UTF8_NAMES, STORED, time, date].flatMap(u16),
      ...[checksum, file.size, file.size].flatMap(u32),
      ...[name.length, 0].flatMap(u16),
    ];
    const header = Uint8Array.of(...u32(0x04034b50), ...facts, ...name);
    entries.push(header, file);
    // The zeros are a comment's length, a disk's number and attributes.
    directory.push(...u32(0x02014b50), ...u16(VERSION), ...facts, ...zeros(10));
    directory.push(...u32(offset), ...name);
    offset += header.length + file.size;
  }
  const end = [
    ...u32(0x06054b50),
    ...[0, 0, files.length, files.length].flatMap(u16),
    ...[directory.length, offset].flatMap(u32),
    ...u16(0),
  ];
  return new Blob([...entries, Uint8Array.from(directory), Uint8Array.from(end)]);
}
