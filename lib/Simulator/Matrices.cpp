//===- Matrices.cpp - ldmatrix, stmatrix, mma.sync and wgmma --------------===//

#include "Matrices.h"

#include "Block.h"

#include <cstring>

using namespace kernelopt;
using namespace kernelopt::sim;

using Kind = MatrixSite::Kind;

constexpr uint32_t warpRows = 16, chunkBytes = 16;
/// A ticket has the register's number in its low bits, then the matmul's.
constexpr uint32_t ticketBase = 0x7fd80000, ticketRegisters = 128,
                   ticketMatmuls = 4096;

static uint32_t getLane(const Thread &thread) {
  return thread.threadId % warpSize;
}

static void meetLanes(Thread &thread, const MatrixSite &site) {
  hooks::synchronize(&thread, site.sync, 0, 0, 0);
}

/// Has the first lane do `work` while the others wait.
template <typename Work>
static void runOnce(Thread &thread, const MatrixSite &site, Work work) {
  meetLanes(thread, site);
  if (getLane(thread) == 0)
    work();
  meetLanes(thread, site);
}

//===----------------------------------------------------------------------===//
// Fragments
//===----------------------------------------------------------------------===//

/// Each register is a quarter of 16 bytes of one of 8 lines. They go across the
/// lines first, and then along K.
std::vector<Line> MatrixUnit::getLines(size_t first, size_t count) const {
  std::vector<Line> lines(4 * count);
  for (size_t lane = 0; lane < warpSize; ++lane)
    for (size_t word = 0; word < count; ++word)
      std::memcpy(&lines[lane / 4 + 8 * (word % (count / 2))]
                        [chunkBytes * (word / (count / 2)) + 4 * (lane % 4)],
                  &lanes[lane][first + word], 4);
  return lines;
}

/// The row-major place of one of a lane's `count` accumulator registers.
static size_t placeInAccumulator(size_t lane, size_t word, size_t count) {
  size_t row = lane / 4 + 8 * (word / 2 % 2);
  size_t column = 8 * (word / 4) + 2 * (lane % 4) + word % 2;
  return row * 2 * count + column;
}

std::vector<uint32_t> MatrixUnit::getAccumulator(size_t first,
                                                 size_t count) const {
  std::vector<uint32_t> accumulator(warpSize * count);
  for (size_t lane = 0; lane < warpSize; ++lane)
    for (size_t word = 0; word < count; ++word)
      accumulator[placeInAccumulator(lane, word, count)] =
          lanes[lane][first + word];
  return accumulator;
}

/// A thread's access to each element counts as its own, wherever the address
/// came from.
void MatrixUnit::moveMatrices(Thread &thread, const MatrixSite &site,
                              uint32_t *words) {
  uint32_t lane = getLane(thread);
  // The site of whole rows is there to report this.
  if (lane < 8 * site.count && words[0] % chunkBytes)
    thread.block->access(thread, site.accesses[1], words[0]);
  meetLanes(thread, site);
  std::array<uint32_t, 4> loaded = {};
  for (size_t matrix = 0; matrix < site.count; ++matrix) {
    auto move = [&](size_t row, uint32_t offset, unsigned shift) {
      if (site.kind == Kind::Store)
        thread.data[0] = words[1 + matrix] >> shift;
      else
        thread.data[0] = 0;
      thread.block->access(thread, site.accesses[0],
                           lanes[8 * matrix + row][0] + offset);
      loaded[matrix] |= static_cast<uint32_t>(thread.data[0]) << shift;
    };
    if (site.transposeA)
      for (unsigned half : {0, 1})
        move(2 * (lane % 4) + half, 2 * (lane / 4), 16 * half);
    else
      move(lane / 4, 4 * (lane % 4), 0);
  }
  meetLanes(thread, site);
  std::copy_n(loaded.begin(), site.count, words);
}

void MatrixUnit::multiplyNow(const MatrixSite &site) {
  constexpr size_t aWords = 4, bWords = 2, cWords = 4;
  std::vector<uint32_t> accumulator = getAccumulator(aWords + bWords, cWords);
  multiply(getLines(0, aWords), site.aType, getLines(aWords, bWords),
           site.bType, accumulator);
  for (size_t lane = 0; lane < warpSize; ++lane)
    for (size_t word = 0; word < cWords; ++word)
      lanes[lane][word] = accumulator[placeInAccumulator(lane, word, cWords)];
}

//===----------------------------------------------------------------------===//
// Descriptors
//===----------------------------------------------------------------------===//

/// Where the 16 bytes at this place in a matrix lie, by the PTX manual's
/// "Canonical Layouts". `line` and `byte` count across and along the contiguous
/// dimension.
static Address locate(uint64_t descriptor, bool transposed, uint64_t line,
                      uint64_t byte) {
  auto field = [&](unsigned shift) {
    return (descriptor >> shift & 0x3fff) << 4;
  };
  uint64_t leading = field(16), stride = field(32), mode = descriptor >> 62;
  uint64_t width = mode ? 256 >> mode : chunkBytes;
  if (transposed && !mode)
    std::swap(leading, stride);
  Address address = field(0) + byte / width * leading + line / 8 * stride +
                    line % 8 * width + byte % width;
  return address ^ (address >> 3 & (width - chunkBytes));
}

/// The one way in which the tensor cores read shared memory.
static const uint8_t *readChunk(Thread &thread, uint32_t site,
                                Address address) {
  thread.block->access(thread, site, address);
  return reinterpret_cast<const uint8_t *>(thread.data.data());
}

/// Reads this lane's share of `lines`, which begin at `first` along M or N.
static void readLines(Thread &thread, uint32_t site, uint64_t descriptor,
                      bool transposed, size_t first, std::span<Line> lines) {
  for (size_t chunk = getLane(thread); chunk < 2 * lines.size();
       chunk += warpSize) {
    if (!transposed) {
      size_t line = chunk / 2, byte = chunk % 2 * chunkBytes;
      std::memcpy(&lines[line][byte],
                  readChunk(thread, site,
                            locate(descriptor, false, first + line, byte)),
                  chunkBytes);
      continue;
    }
    // One 16-bit element of each of 8 lines.
    size_t k = chunk % 16, line = chunk / 16 * 8;
    const uint8_t *bytes = readChunk(
        thread, site, locate(descriptor, true, k, 2 * (first + line)));
    for (size_t i = 0; i < 8; ++i)
      std::memcpy(&lines[line + i][2 * k], bytes + 2 * i, 2);
  }
}

void MatrixUnit::readOperands(Thread &thread, Matmul &matmul) {
  const MatrixSite &site = *matmul.site;
  if (site.describesA)
    readLines(thread, site.accesses[0], matmul.aDescriptor, site.transposeA,
              thread.threadId / warpSize % 4 * warpRows, matmul.a);
  readLines(thread, site.accesses[1], matmul.bDescriptor, site.transposeB, 0,
            matmul.b);
}

//===----------------------------------------------------------------------===//
// Asynchronous matmuls
//===----------------------------------------------------------------------===//

template <typename Matmuls>
static auto *findTicket(Matmuls &matmuls, uint32_t ticket) {
  auto found = std::ranges::find(matmuls, ticket - ticket % ticketRegisters,
                                 &Matmuls::value_type::ticket);
  return found == matmuls.end() ? nullptr : &*found;
}

void MatrixUnit::start(const MatrixSite &site) {
  size_t atB = site.describesA ? 2 : 4, atAccumulator = atB + 2;
  Matmul matmul;
  matmul.site = &site;
  matmul.group = commits;
  matmul.ticket = ticketBase + started++ % ticketMatmuls * ticketRegisters;
  std::memcpy(&matmul.aDescriptor, lanes[0], sizeof(uint64_t));
  std::memcpy(&matmul.bDescriptor, lanes[0] + atB, sizeof(uint64_t));
  matmul.a = site.describesA ? std::vector<Line>(warpRows) : getLines(0, atB);
  matmul.b.resize(2 * size_t{site.count});
  matmul.accumulator.resize(size_t{warpSize} * site.count);

  const uint32_t *old = lanes[0] + atAccumulator;
  bool accumulates = old[site.count], continues = true;
  for (uint32_t word = 0; word < site.count; ++word)
    continues &= old[word] == old[0] + word;
  const Matmul *earlier = continues ? findTicket(inFlight, old[0]) : nullptr;
  const Matmul *done = continues ? findTicket(retired, old[0]) : nullptr;
  if (accumulates && earlier)
    matmul.continued = earlier->ticket;
  else if (accumulates && done &&
           done->accumulator.size() == matmul.accumulator.size())
    matmul.accumulator = done->accumulator;
  else if (accumulates)
    matmul.accumulator = getAccumulator(atAccumulator, site.count);

  if (!isFenced && !(earlier && site.describesA))
    complaint =
        "a wgmma uses registers with no wgmma.fence since the last wait";
  for (uint32_t *words : lanes)
    if (!std::equal(words + (site.describesA ? 0 : atB), words + atAccumulator,
                    lanes[0] + (site.describesA ? 0 : atB)))
      complaint = "the threads of a warp give a wgmma different descriptors";
  for (uint32_t *words : lanes)
    for (uint32_t word = 0; word < site.count; ++word)
      words[word] = matmul.ticket + word;
  inFlight.push_back(std::move(matmul));
}

void MatrixUnit::retireOldest() {
  Matmul matmul = std::move(inFlight.front());
  inFlight.pop_front();
  multiply(matmul.a, matmul.site->aType, matmul.b, matmul.site->bType,
           matmul.accumulator);
  bool isContinued = false;
  for (Matmul &later : inFlight) {
    if (later.continued == matmul.ticket &&
        later.accumulator.size() == matmul.accumulator.size()) {
      later.accumulator = matmul.accumulator;
      isContinued = true;
    }
  }
  if (isContinued)
    return;
  // No thread has the registers for more than these.
  constexpr size_t mostKept = 256;
  retired.push_back(std::move(matmul));
  if (retired.size() > mostKept)
    retired.pop_front();
}

void MatrixUnit::wait(Thread &thread, const MatrixSite &site) {
  // The commits of every lane have been counted once all are here.
  meetLanes(thread, site);
  size_t due = 0;
  for (; due < inFlight.size() && inFlight[due].group + site.pending < commits;
       ++due)
    readOperands(thread, inFlight[due]);
  runOnce(thread, site, [&] {
    for (; due > 0; --due)
      retireOldest();
    isFenced = false;
    for (size_t word = 0; word < site.count; ++word) {
      uint32_t ticket = lanes[0][word];
      const Matmul *matmul = findTicket(retired, ticket);
      if (!matmul || ticket % ticketRegisters >= matmul->site->count ||
          lanes[warpSize - 1][word] != ticket)
        continue;
      for (size_t lane = 0; lane < warpSize; ++lane)
        lanes[lane][word] = matmul->accumulator[placeInAccumulator(
            lane, ticket % ticketRegisters, matmul->site->count)];
    }
  });
}

void MatrixUnit::run(Thread &thread, const MatrixSite &site, uint32_t *words) {
  lanes[getLane(thread)] = words;
  switch (site.kind) {
  case Kind::Load:
  case Kind::Store:
    return moveMatrices(thread, site, words);
  case Kind::Multiply:
    return runOnce(thread, site, [&] { multiplyNow(site); });
  case Kind::Fence:
    return runOnce(thread, site, [&] { isFenced = true; });
  case Kind::Commit:
    return runOnce(thread, site, [&] { ++commits; });
  case Kind::Wait:
    return wait(thread, site);
  case Kind::Start:
    runOnce(thread, site, [&] { start(site); });
    if (complaint)
      thread.block->stopAtRace(thread, complaint, site.location);
    // The memory is in use from now until the wait, so both ends are checked.
    return readOperands(thread, inFlight.back());
  }
}

void MatrixUnit::reset() { *this = {}; }

const MatrixSite *MatrixUnit::findUnretired() const {
  return inFlight.empty() ? nullptr : inFlight.back().site;
}

void Block::stopAtRace(Thread &thread, const std::string &text,
                       const SourceLocation &location) {
  hold(makeFault(text, location, "race"));
  thread.state = Thread::State::Faulted;
  thread.fiber.pause();
}

void Block::runMatrixInstruction(Thread &thread, uint32_t site,
                                 uint32_t *words) {
  matrixUnits[thread.threadId / warpSize].run(
      thread, launch.sites.matrices[site], words);
}

void Block::checkMatmulsRetired(Thread &thread) {
  if (matrixUnits.empty())
    return;
  if (const MatrixSite *site =
          matrixUnits[thread.threadId / warpSize].findUnretired())
    stopAtRace(thread, "the block ends while this matmul is in flight",
               site->location);
}

void hooks::matrix(Registers *thread, uint32_t site, uint32_t *words) {
  auto &self = static_cast<Thread &>(*thread);
  self.block->runMatrixInstruction(self, site, words);
}
