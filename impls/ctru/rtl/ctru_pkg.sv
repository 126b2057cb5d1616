// The moduli of CTRU's butterflies. Decryption takes its exact product modulo Q and P, and joins
// the two modulo 1024.
package ctru_pkg;
  localparam int Q = 27 * 128 + 1;
  localparam int P = 21 * 128 + 1;

  // The bits of an instruction's `modulus`. With neither set, it is 1024.
  localparam int IsPrime = 0;
  localparam int IsQ = 1;
endpackage
