import jax
from jaxlib.mlir import passmanager

module = jax.jit(lambda x: jax.numpy.where(x > 0, x * 2 + x * 2, 0)).lower(jax.numpy.ones(4)).compiler_ir()
with module.context:
    module.context.enable_multithreading(False)
    manager = passmanager.PassManager.parse("builtin.module(symbol-dce,inline,func.func(cse),canonicalize)")
    manager.enable_ir_printing()
    manager.run(module.operation)
