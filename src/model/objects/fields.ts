// Accessors for parsed Kubernetes objects. A field that is missing, null or of another type reads as empty.
import type { Labels } from "../selector.ts";

export type Fields = Readonly<Record<string, unknown>>;

export const NONE: readonly never[] = Object.freeze([]);
const EMPTY: Readonly<Record<string, never>> = Object.freeze({});

export const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const fields = (value: unknown): Fields => (isFields(value) ? value : EMPTY);

export function items(value: unknown): readonly Fields[] {
  if (!Array.isArray(value)) return NONE;
  return value.every(isFields) ? value : value.filter(isFields);
}

export function number(value: unknown): number | undefined {
  if (typeof value === "string") return /^-?\d+$/.test(value) ? Number(value) : undefined;
  return typeof value === "number" && Number.isFinite(value) ? value : undefined;
}

export const flag = (value: unknown): boolean => value === true || value === "true";

/** YAML that was edited by hand may hold a name such as 1234 as a number. */
export function text(value: unknown): string {
  if (typeof value === "string") return value;
  return typeof value === "number" || typeof value === "boolean" ? String(value) : "";
}

export const optionalText = (value: unknown): string | undefined => text(value) || undefined;
export const texts = (value: unknown): readonly string[] => (Array.isArray(value) ? value.map(text) : NONE);

export function labels(value: unknown): Labels {
  if (!isFields(value)) return EMPTY;
  return Object.fromEntries(Object.entries(value).map(([key, entry]) => [key, text(entry)]));
}

/** Milliseconds since the epoch. */
export function time(value: unknown): number | undefined {
  return number(value instanceof Date ? value.getTime() : Date.parse(typeof value === "string" ? value : ""));
}

export const conditionOf = (status: Fields, type: string): Fields =>
  items(status.conditions).find((condition) => condition.type === type) ?? EMPTY;

export const isTrue = (condition: Fields): boolean => condition.status === "True" || flag(condition.status);

export const unlessEmpty = <Item>(list: readonly Item[]): readonly Item[] | undefined =>
  list.length > 0 ? list : undefined;
