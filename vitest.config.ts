import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    // Limits only stop a hang; no test passes or fails on its speed.
    projects: [
      {
        test: {
          name: "simulator",
          include: [
            "{src,lab}/**/*.test.ts",
            "test/{cases,scenarios,faults,mutants,cli,formats,docs,contract,upstream,peers,package}/**/*.test.ts",
          ],
          maxWorkers: "100%",
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      {
        test: {
          name: "api-lab",
          include: ["test/api-lab/**/*.test.ts"],
          fileParallelism: false,
          maxConcurrency: 7,
          sequence: { groupOrder: 1 },
          testTimeout: 300_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});
