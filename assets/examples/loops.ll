; ModuleID = 'loops.c'
source_filename = "loops.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

%struct.pixel = type { i8, i8, i8 }

@weights = internal constant [3 x i32] [i32 77, i32 150, i32 29], align 4

; Function Attrs: nounwind uwtable
define dso_local void @brighten(i8* noalias noundef %out, %struct.pixel* noalias noundef %in, i32 noundef %count, i32 noundef %lift) #0 {
entry:
  %out.addr = alloca i8*, align 8
  %in.addr = alloca %struct.pixel*, align 8
  %count.addr = alloca i32, align 4
  %lift.addr = alloca i32, align 4
  %i = alloca i32, align 4
  store i8* %out, i8** %out.addr, align 8, !tbaa !4
  store %struct.pixel* %in, %struct.pixel** %in.addr, align 8, !tbaa !4
  store i32 %count, i32* %count.addr, align 4, !tbaa !8
  store i32 %lift, i32* %lift.addr, align 4, !tbaa !8
  %0 = bitcast i32* %i to i8*
  call void @llvm.lifetime.start.p0i8(i64 4, i8* %0) #2
  store i32 0, i32* %i, align 4, !tbaa !8
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %entry
  %1 = load i32, i32* %i, align 4, !tbaa !8
  %2 = load i32, i32* %count.addr, align 4, !tbaa !8
  %cmp = icmp slt i32 %1, %2
  br i1 %cmp, label %for.body, label %for.cond.cleanup

for.cond.cleanup:                                 ; preds = %for.cond
  %3 = bitcast i32* %i to i8*
  call void @llvm.lifetime.end.p0i8(i64 4, i8* %3) #2
  br label %for.end

for.body:                                         ; preds = %for.cond
  %4 = load %struct.pixel*, %struct.pixel** %in.addr, align 8, !tbaa !4
  %5 = load i32, i32* %i, align 4, !tbaa !8
  %idxprom = sext i32 %5 to i64
  %arrayidx = getelementptr inbounds %struct.pixel, %struct.pixel* %4, i64 %idxprom
  %call = call i32 @luma(%struct.pixel* noundef %arrayidx)
  %6 = load i32, i32* %lift.addr, align 4, !tbaa !8
  %add = add nsw i32 %call, %6
  %call1 = call i32 @clamp(i32 noundef %add, i32 noundef 0, i32 noundef 255)
  %conv = trunc i32 %call1 to i8
  %7 = load i8*, i8** %out.addr, align 8, !tbaa !4
  %8 = load i32, i32* %i, align 4, !tbaa !8
  %idxprom2 = sext i32 %8 to i64
  %arrayidx3 = getelementptr inbounds i8, i8* %7, i64 %idxprom2
  store i8 %conv, i8* %arrayidx3, align 1, !tbaa !10
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %9 = load i32, i32* %i, align 4, !tbaa !8
  %inc = add nsw i32 %9, 1
  store i32 %inc, i32* %i, align 4, !tbaa !8
  br label %for.cond, !llvm.loop !11

for.end:                                          ; preds = %for.cond.cleanup
  ret void
}

; Function Attrs: argmemonly nofree nosync nounwind willreturn
declare void @llvm.lifetime.start.p0i8(i64 immarg, i8* nocapture) #1

; Function Attrs: nounwind uwtable
define internal i32 @clamp(i32 noundef %value, i32 noundef %low, i32 noundef %high) #0 {
entry:
  %value.addr = alloca i32, align 4
  %low.addr = alloca i32, align 4
  %high.addr = alloca i32, align 4
  store i32 %value, i32* %value.addr, align 4, !tbaa !8
  store i32 %low, i32* %low.addr, align 4, !tbaa !8
  store i32 %high, i32* %high.addr, align 4, !tbaa !8
  %0 = load i32, i32* %value.addr, align 4, !tbaa !8
  %1 = load i32, i32* %low.addr, align 4, !tbaa !8
  %cmp = icmp slt i32 %0, %1
  br i1 %cmp, label %cond.true, label %cond.false

cond.true:                                        ; preds = %entry
  %2 = load i32, i32* %low.addr, align 4, !tbaa !8
  br label %cond.end4

cond.false:                                       ; preds = %entry
  %3 = load i32, i32* %value.addr, align 4, !tbaa !8
  %4 = load i32, i32* %high.addr, align 4, !tbaa !8
  %cmp1 = icmp sgt i32 %3, %4
  br i1 %cmp1, label %cond.true2, label %cond.false3

cond.true2:                                       ; preds = %cond.false
  %5 = load i32, i32* %high.addr, align 4, !tbaa !8
  br label %cond.end

cond.false3:                                      ; preds = %cond.false
  %6 = load i32, i32* %value.addr, align 4, !tbaa !8
  br label %cond.end

cond.end:                                         ; preds = %cond.false3, %cond.true2
  %cond = phi i32 [ %5, %cond.true2 ], [ %6, %cond.false3 ]
  br label %cond.end4

cond.end4:                                        ; preds = %cond.end, %cond.true
  %cond5 = phi i32 [ %2, %cond.true ], [ %cond, %cond.end ]
  ret i32 %cond5
}

; Function Attrs: nounwind uwtable
define internal i32 @luma(%struct.pixel* noundef %p) #0 {
entry:
  %p.addr = alloca %struct.pixel*, align 8
  store %struct.pixel* %p, %struct.pixel** %p.addr, align 8, !tbaa !4
  %0 = load %struct.pixel*, %struct.pixel** %p.addr, align 8, !tbaa !4
  %red = getelementptr inbounds %struct.pixel, %struct.pixel* %0, i32 0, i32 0
  %1 = load i8, i8* %red, align 1, !tbaa !13
  %conv = zext i8 %1 to i32
  %2 = load i32, i32* getelementptr inbounds ([3 x i32], [3 x i32]* @weights, i64 0, i64 0), align 4, !tbaa !8
  %mul = mul nsw i32 %conv, %2
  %3 = load %struct.pixel*, %struct.pixel** %p.addr, align 8, !tbaa !4
  %green = getelementptr inbounds %struct.pixel, %struct.pixel* %3, i32 0, i32 1
  %4 = load i8, i8* %green, align 1, !tbaa !15
  %conv1 = zext i8 %4 to i32
  %5 = load i32, i32* getelementptr inbounds ([3 x i32], [3 x i32]* @weights, i64 0, i64 1), align 4, !tbaa !8
  %mul2 = mul nsw i32 %conv1, %5
  %add = add nsw i32 %mul, %mul2
  %6 = load %struct.pixel*, %struct.pixel** %p.addr, align 8, !tbaa !4
  %blue = getelementptr inbounds %struct.pixel, %struct.pixel* %6, i32 0, i32 2
  %7 = load i8, i8* %blue, align 1, !tbaa !16
  %conv3 = zext i8 %7 to i32
  %8 = load i32, i32* getelementptr inbounds ([3 x i32], [3 x i32]* @weights, i64 0, i64 2), align 4, !tbaa !8
  %mul4 = mul nsw i32 %conv3, %8
  %add5 = add nsw i32 %add, %mul4
  %shr = ashr i32 %add5, 8
  ret i32 %shr
}

; Function Attrs: argmemonly nofree nosync nounwind willreturn
declare void @llvm.lifetime.end.p0i8(i64 immarg, i8* nocapture) #1

; Function Attrs: nounwind uwtable
define dso_local i32 @dot(i32* noundef %a, i32* noundef %b, i32 noundef %count) #0 {
entry:
  %a.addr = alloca i32*, align 8
  %b.addr = alloca i32*, align 8
  %count.addr = alloca i32, align 4
  %sum = alloca i32, align 4
  %i = alloca i32, align 4
  store i32* %a, i32** %a.addr, align 8, !tbaa !4
  store i32* %b, i32** %b.addr, align 8, !tbaa !4
  store i32 %count, i32* %count.addr, align 4, !tbaa !8
  %0 = bitcast i32* %sum to i8*
  call void @llvm.lifetime.start.p0i8(i64 4, i8* %0) #2
  store i32 0, i32* %sum, align 4, !tbaa !8
  %1 = bitcast i32* %i to i8*
  call void @llvm.lifetime.start.p0i8(i64 4, i8* %1) #2
  store i32 0, i32* %i, align 4, !tbaa !8
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %entry
  %2 = load i32, i32* %i, align 4, !tbaa !8
  %3 = load i32, i32* %count.addr, align 4, !tbaa !8
  %cmp = icmp slt i32 %2, %3
  br i1 %cmp, label %for.body, label %for.cond.cleanup

for.cond.cleanup:                                 ; preds = %for.cond
  %4 = bitcast i32* %i to i8*
  call void @llvm.lifetime.end.p0i8(i64 4, i8* %4) #2
  br label %for.end

for.body:                                         ; preds = %for.cond
  %5 = load i32*, i32** %a.addr, align 8, !tbaa !4
  %6 = load i32, i32* %i, align 4, !tbaa !8
  %idxprom = sext i32 %6 to i64
  %arrayidx = getelementptr inbounds i32, i32* %5, i64 %idxprom
  %7 = load i32, i32* %arrayidx, align 4, !tbaa !8
  %8 = load i32*, i32** %b.addr, align 8, !tbaa !4
  %9 = load i32, i32* %i, align 4, !tbaa !8
  %idxprom1 = sext i32 %9 to i64
  %arrayidx2 = getelementptr inbounds i32, i32* %8, i64 %idxprom1
  %10 = load i32, i32* %arrayidx2, align 4, !tbaa !8
  %mul = mul nsw i32 %7, %10
  %11 = load i32, i32* %sum, align 4, !tbaa !8
  %add = add nsw i32 %11, %mul
  store i32 %add, i32* %sum, align 4, !tbaa !8
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %12 = load i32, i32* %i, align 4, !tbaa !8
  %inc = add nsw i32 %12, 1
  store i32 %inc, i32* %i, align 4, !tbaa !8
  br label %for.cond, !llvm.loop !17

for.end:                                          ; preds = %for.cond.cleanup
  %13 = load i32, i32* %sum, align 4, !tbaa !8
  %14 = bitcast i32* %sum to i8*
  call void @llvm.lifetime.end.p0i8(i64 4, i8* %14) #2
  ret i32 %13
}

; Function Attrs: nounwind uwtable
define dso_local void @clear(i32* noundef %values, i32 noundef %count) #0 {
entry:
  %values.addr = alloca i32*, align 8
  %count.addr = alloca i32, align 4
  %i = alloca i32, align 4
  store i32* %values, i32** %values.addr, align 8, !tbaa !4
  store i32 %count, i32* %count.addr, align 4, !tbaa !8
  %0 = bitcast i32* %i to i8*
  call void @llvm.lifetime.start.p0i8(i64 4, i8* %0) #2
  store i32 0, i32* %i, align 4, !tbaa !8
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %entry
  %1 = load i32, i32* %i, align 4, !tbaa !8
  %2 = load i32, i32* %count.addr, align 4, !tbaa !8
  %cmp = icmp slt i32 %1, %2
  br i1 %cmp, label %for.body, label %for.cond.cleanup

for.cond.cleanup:                                 ; preds = %for.cond
  %3 = bitcast i32* %i to i8*
  call void @llvm.lifetime.end.p0i8(i64 4, i8* %3) #2
  br label %for.end

for.body:                                         ; preds = %for.cond
  %4 = load i32*, i32** %values.addr, align 8, !tbaa !4
  %5 = load i32, i32* %i, align 4, !tbaa !8
  %idxprom = sext i32 %5 to i64
  %arrayidx = getelementptr inbounds i32, i32* %4, i64 %idxprom
  store i32 0, i32* %arrayidx, align 4, !tbaa !8
  br label %for.inc

for.inc:                                          ; preds = %for.body
  %6 = load i32, i32* %i, align 4, !tbaa !8
  %inc = add nsw i32 %6, 1
  store i32 %inc, i32* %i, align 4, !tbaa !8
  br label %for.cond, !llvm.loop !18

for.end:                                          ; preds = %for.cond.cleanup
  ret void
}

; Function Attrs: nounwind uwtable
define dso_local i32 @triangle(i32 noundef %n) #0 {
entry:
  %n.addr = alloca i32, align 4
  store i32 %n, i32* %n.addr, align 4, !tbaa !8
  %0 = load i32, i32* %n.addr, align 4, !tbaa !8
  %cmp = icmp sle i32 %0, 0
  br i1 %cmp, label %cond.true, label %cond.false

cond.true:                                        ; preds = %entry
  br label %cond.end

cond.false:                                       ; preds = %entry
  %1 = load i32, i32* %n.addr, align 4, !tbaa !8
  %2 = load i32, i32* %n.addr, align 4, !tbaa !8
  %sub = sub nsw i32 %2, 1
  %call = call i32 @triangle(i32 noundef %sub)
  %add = add nsw i32 %1, %call
  br label %cond.end

cond.end:                                         ; preds = %cond.false, %cond.true
  %cond = phi i32 [ 0, %cond.true ], [ %add, %cond.false ]
  ret i32 %cond
}

attributes #0 = { nounwind uwtable "frame-pointer"="none" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { argmemonly nofree nosync nounwind willreturn }
attributes #2 = { nounwind }

!llvm.module.flags = !{!0, !1, !2, !3}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 7, !"PIC Level", i32 2}
!2 = !{i32 7, !"PIE Level", i32 2}
!3 = !{i32 7, !"uwtable", i32 1}
!4 = !{!5, !5, i64 0}
!5 = !{!"any pointer", !6, i64 0}
!6 = !{!"omnipotent char", !7, i64 0}
!7 = !{!"Simple C/C++ TBAA"}
!8 = !{!9, !9, i64 0}
!9 = !{!"int", !6, i64 0}
!10 = !{!6, !6, i64 0}
!11 = distinct !{!11, !12}
!12 = !{!"llvm.loop.mustprogress"}
!13 = !{!14, !6, i64 0}
!14 = !{!"pixel", !6, i64 0, !6, i64 1, !6, i64 2}
!15 = !{!14, !6, i64 1}
!16 = !{!14, !6, i64 2}
!17 = distinct !{!17, !12}
!18 = distinct !{!18, !12}
