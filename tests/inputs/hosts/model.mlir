func.func @scale(%x: tensor<64xf32>, %y: tensor<64xf32>) -> tensor<64xf32> {
  %product = arith.mulf %x, %y : tensor<64xf32>
  return %product : tensor<64xf32>
}
