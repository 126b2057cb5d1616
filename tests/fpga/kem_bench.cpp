/* Drives one of our KEM cores, and dumps its state into the file of the first argument in just
 * those cycles in which it becomes ready. Each line of the input is a call:
 *
 *   OPERATION GAPS RESET_AT INPUT RANDOM
 *
 * GAPS is the percentage of cycles in which a stream pauses. Unless RESET_AT is 0, a reset of two
 * cycles comes that long after the start. The last two are counts of words, each with its words
 * behind it. The answer is a line with the cycles up to the last word, those from there until the
 * core is ready, and the words. */
#include <cstdint>
#include <deque>
#include <iostream>
#include <random>
#include <string>

#include "Vcore.h"
#include "verilated_vcd_c.h"

namespace
{
constexpr int SETTLING_CYCLES = 64, MOST_CYCLES = 100000;

struct Call {
  unsigned operation = 0, gaps = 0, reset_at = 0;
  std::deque<uint64_t> input, random;
};

std::istream &operator>>(std::istream &stream, Call &call)
{
  stream >> call.operation >> call.gaps >> call.reset_at;
  for (auto *words : {&call.input, &call.random}) {
    size_t count = 0;
    stream >> count;
    words->resize(count);
    for (uint64_t &word : *words) {
      stream >> word;
    }
  }
  return stream;
}

void set_clock(Vcore &core, int level)
{
  core.clk_i = level;
  core.eval();
}

void tick(Vcore &core)
{
  set_clock(core, 0);
  set_clock(core, 1);
}

/* Give false if the core never becomes ready again. */
bool perform(Vcore &core, Call call)
{
  std::minstd_rand noise;
  const auto goes = [&] { return noise() % 100 >= call.gaps; };
  unsigned cycle = 1, total = 0, owed = 0;
  bool in_waits = false, random_waits = false;
  std::string output;

  core.op_tvalid_i = 1;
  core.op_tdata_i = call.operation;
  tick(core);
  core.op_tvalid_i = core.op_tdata_i = 0;
  for (; !core.op_tready_o && cycle < MOST_CYCLES; cycle++) {
    const bool runs = !total && (!call.reset_at || cycle < call.reset_at);
    core.rst_ni = !call.reset_at || cycle < call.reset_at || cycle > call.reset_at + 1;
    core.in_tvalid_i = runs && !call.input.empty() && (in_waits || goes());
    core.in_tdata_i = core.in_tvalid_i ? call.input.front() : 0;
    core.in_tlast_i = core.in_tvalid_i && call.input.size() == 1;
    core.random_tvalid_i = runs && owed && !call.random.empty() && (random_waits || goes());
    core.random_tdata_i = core.random_tvalid_i ? call.random.front() : 0;
    core.random_tlast_i = core.random_tvalid_i && owed == 1;
    core.draw_tready_i = runs && goes();
    core.out_tready_i = runs && goes();
    set_clock(core, 0);

    in_waits = core.in_tvalid_i && !core.in_tready_o;
    random_waits = core.random_tvalid_i && !core.random_tready_o;
    if (core.in_tvalid_i && core.in_tready_o) {
      call.input.pop_front();
    }
    if (core.random_tvalid_i && core.random_tready_o) {
      call.random.pop_front();
      owed--;
    }
    if (core.draw_tvalid_o && core.draw_tready_i) {
      owed = core.draw_tdata_o / 8;
    }
    if (core.out_tvalid_o && core.out_tready_i) {
      output += ' ' + std::to_string(core.out_tdata_o);
      total = core.out_tlast_o ? cycle : 0;
    }
    set_clock(core, 1);
  }
  std::cout << total << ' ' << cycle - total << output << '\n';
  return core.op_tready_o;
}
} // namespace

int main(int argc, char **argv)
{
  if (argc != 2) {
    return 2;
  }
  Verilated::traceEverOn(true);
  Vcore core;
  VerilatedVcdC trace;
  core.trace(&trace, 99);
  trace.open(argv[1]);
  for (int cycle = 0; cycle < SETTLING_CYCLES || !core.op_tready_o; cycle++) {
    core.rst_ni = cycle >= SETTLING_CYCLES;
    tick(core);
  }
  uint64_t number = 0;
  for (Call call; std::cin >> call; trace.dump(number++)) {
    if (!perform(core, call)) {
      return 1;
    }
  }
  trace.close();
}
