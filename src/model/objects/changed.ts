/**
 * As `{ ...object, ...changes }`, for objects that are made and read by the thousand. V8 gives the result of each such
 * spread a layout of its own, which slows down all code that reads it. These copies share a few layouts.
 */
export const changed = <Shape extends object>(object: Shape, changes: NoInfer<Partial<Shape>>): Shape =>
  Object.assign({}, object, changes);
