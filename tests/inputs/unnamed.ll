; Unnamed globals and types, and names that need quotes. Typed pointers let every LLVM read it.
target triple = "x86_64-pc-linux-gnu"

%0 = type { i32, i32 }

@0 = private constant i32 1
@1 = private constant %0 { i32 2, i32 3 }
@2 = internal global i32 0
@"caf\C3\A9 \22#1\22" = global i32* @2

define internal i32 @3(%0* %0) {
  %2 = getelementptr %0, %0* %0, i32 0, i32 1
  %3 = load i32, i32* %2
  ret i32 %3
}

define i32 @"odd name"(%0* %"the pair", i1 %0) {
  br i1 %0, label %"a block", label %3

"a block":
  %2 = call i32 @3(%0* @1)
  store i32 %2, i32* @2
  br label %3

3:
  %4 = call i32 @3(%0* %"the pair")
  ret i32 %4
}
