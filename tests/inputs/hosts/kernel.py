import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = at < n
    total = tl.load(x + at, mask=mask) + tl.load(y + at, mask=mask)
    tl.store(out + at, total * tl.sum(total), mask=mask)


signature = {"x": "*fp32", "y": "*fp32", "out": "*fp32", "n": "i32", "BLOCK": "constexpr"}
kernel = triton.compile(triton.compiler.ASTSource(add, signature, {"BLOCK": 128}), target=GPUTarget("cuda", 80, 32))
with open("out/add.ptx", "w") as file:
    file.write(kernel.asm["ptx"])
