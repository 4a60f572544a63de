"""Quicker versions of the three functions of Numba's runtime that every temporary array calls.

Numba counts references with atomic instructions, in case threads share an array. Each call from Python wraps
its arrays afresh, so ours never share a count, and plain arithmetic does the job several times faster.
Its allocator passes through several hooks; this one fills in the same record, and LLVM can see that it does.
"""

NAMES = ("NRT_incref", "NRT_decref", "NRT_MemInfo_alloc_aligned")

SOURCE = """
; count, destructor, its argument, data, size, and another allocator: `struct MemInfo` in Numba's nrt.cpp
%Info = type { i64, ptr, ptr, ptr, i64, ptr }

declare noalias ptr @PyMem_RawMalloc(i64) nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @PyMem_RawFree(ptr) nounwind willreturn memory(argmem: readwrite, inaccessiblemem: readwrite)
declare void @NRT_MemInfo_call_dtor(ptr)

define ptr @NRT_MemInfo_alloc_aligned(i64 %size, i32 %alignment) {
  %room = add i64 %size, 80  ; 48 bytes for the record, and up to 32 to align the data
  %info = call ptr @PyMem_RawMalloc(i64 %room)
  %failed = icmp eq ptr %info, null
  br i1 %failed, label %done, label %fill
fill:
  %beyond = getelementptr i8, ptr %info, i64 80
  %data = call ptr @llvm.ptrmask.p0.i64(ptr %beyond, i64 -32)
  %partial = insertvalue %Info { i64 1, ptr null, ptr null, ptr null, i64 0, ptr null }, ptr %data, 3
  %record = insertvalue %Info %partial, i64 %size, 4
  store %Info %record, ptr %info
  br label %done
done:
  ret ptr %info
}

define void @NRT_incref(ptr %info) {
  %none = icmp eq ptr %info, null
  br i1 %none, label %done, label %count
count:
  %old = load i64, ptr %info
  %new = add i64 %old, 1
  store i64 %new, ptr %info
  br label %done
done:
  ret void
}

define void @NRT_decref(ptr %info) {
  %none = icmp eq ptr %info, null
  br i1 %none, label %done, label %count
count:
  %old = load i64, ptr %info
  %new = sub i64 %old, 1
  store i64 %new, ptr %info
  %last = icmp eq i64 %new, 0
  br i1 %last, label %free, label %done
free:
  call void @release(ptr %info)
  br label %done
done:
  ret void
}

define internal void @release(ptr %info) noinline {
  %record = load %Info, ptr %info
  %destructor = extractvalue %Info %record, 1
  %plain = icmp eq ptr %destructor, null
  br i1 %plain, label %ours, label %theirs
ours:
  call void @PyMem_RawFree(ptr %info)
  ret void
theirs:
  call void @NRT_MemInfo_call_dtor(ptr %info)
  ret void
}
"""
