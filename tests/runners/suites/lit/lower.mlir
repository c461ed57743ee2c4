// RUN: sh -c 'echo "lower.mlir:4:11: error: CHECK: expected string not found in input" >&2; exit 1'
