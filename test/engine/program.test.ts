import assert from "node:assert/strict";
import * as tf from "@tensorflow/tfjs-core";
import * as fc from "fast-check";
import { backend } from "../../dist/engine/backend.js";
import { CompiledProgram, EagerProgram, lazyTensor } from "../../dist/engine/program.js";
import { assertArraysClose } from "../helpers.ts";

const [ROWS, COLUMNS] = [{ step: 1 }, { step: 2 }];
const inputs = { x: { shape: [ROWS, COLUMNS], dtype: "float32" } };
const matrix = (rows, columns) => ({
  x: {
    shape: [rows, columns],
    values: Float32Array.from({ length: rows * columns }, (_, i) => Math.sin(i + 1)),
  },
});

describe("a compiled program", () => {
  it("equals the eager one at sizes that it was not recorded at, with tfjs's own gradients", () => {
    const loss = (x) =>
      tf.mean(tf.square(tf.sum(tf.tanh(tf.slice(x, 0, [-1, x.shape[1] / 2])), 1)));
    const functions = {
      f: {
        inputs,
        body: ({ x }) => ({ loss: loss(x), gradient: tf.reshape(tf.grad(loss)(x), [x.size]) }),
      },
    };
    const [compiled, eager] = [new CompiledProgram(functions), new EagerProgram(functions)];
    fc.assert(
      fc.property(
        fc.integer({ min: 1, max: 20 }),
        fc.integer({ min: 1, max: 20 }),
        (rows, pairs) => {
          assertArraysClose(
            compiled.run("f", [matrix(rows, 2 * pairs)])[0],
            eager.run("f", [matrix(rows, 2 * pairs)])[0],
            1e-5,
          );
        },
      ),
    );
    compiled.dispose();
    assert.throws(() => compiled.run("f", [matrix(1, 2)]), /disposed/);
  });

  it("keeps variables between calls, and uses them in the order written", () => {
    const program = new CompiledProgram({
      clear: { body: (_, variables) => variables.shared("v", []).assignZeros() },
      bump: {
        body(_, variables) {
          const v = variables.shared("v", []);
          v.assign(tf.add(v.read(), 1));
          v.assign(tf.mul(v.read(), 2));
          return { v: v.read() };
        },
      },
    });
    program.run("clear");
    assert.deepEqual(
      [1, 2, 3].map(() => program.run("bump")[0].v.values[0]),
      [2, 6, 14],
    );
    program.dispose();
  });

  it("refuses to freeze a value that was read on the host", () => {
    const body = ({ x }) => ({ y: tf.mul(x, tf.sum(x).dataSync()[0]) });
    assert.throws(() => new CompiledProgram({ f: { inputs, body } }), /read a tensor's values/);
  });

  it("refuses to freeze a constant that depends on a size", () => {
    for (const constant of [
      (x) => [...Array(x.shape[1]).keys()],
      (x) => x.shape[0] + 1,
      (x) => Math.sqrt(x.shape[0]),
    ]) {
      const body = ({ x }) => ({ y: tf.add(x, constant(x)) });
      assert.throws(
        () => new CompiledProgram({ f: { inputs, body } }),
        /cannot be compiled for all sizes/,
      );
    }
  });
});

describe("a lazy tensor", () => {
  it("is read with more distinct values than a Set holds, and leaves nothing behind", () => {
    const count = 2 ** 24 + 1;
    const values = new Float32Array(
      Uint32Array.from({ length: count }, (_, i) => 2 ** 30 + i).buffer,
    );
    backend();
    const before = tf.memory().numTensors;
    assert.equal(lazyTensor([count], () => tf.tensor1d(values)).values.at(-1), values.at(-1));
    assert.equal(tf.memory().numTensors, before);
  });
});
