memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]>

func.func private @twice(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %same = arith.addi %x, %zero : i32
  %doubled = arith.addi %same, %same : i32
  return %doubled : i32
}

func.func @sum(%values: memref<?xi32>, %count: index) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %total = affine.for %i = 0 to %count iter_args(%so_far = %zero) -> i32 {
    %value = affine.load %values[%i + 1] : memref<?xi32>
    %doubled = func.call @twice(%value) : (i32) -> i32
    %plus_one = arith.addi %doubled, %one : i32
    %plus_three = arith.addi %plus_one, %two : i32
    %next = arith.addi %so_far, %plus_three : i32
    affine.yield %next : i32
  }
  return %total : i32
}
