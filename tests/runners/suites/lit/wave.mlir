// REQUIRES: wave64
// RUN: true
