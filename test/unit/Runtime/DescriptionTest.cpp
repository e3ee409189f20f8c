//===- DescriptionTest.cpp - Writing and reading launch descriptions ------===//

#include "kernel/Runtime/Description.h"

#include <gtest/gtest.h>

#include <algorithm>

using namespace kernelopt;
using Kind = ParameterDescription::Kind;

static ProgramDescription makeProgram() {
  KernelDescription kernel;
  kernel.name = kernel.entry = "k";
  kernel.threads = 32;
  kernel.arguments = {
      {"x", ElementType::BF16, true, {dynamic, 4}, {{dynamic, 1}}, 16, true},
      {"n", ElementType::I32, false, {}, {}}};
  kernel.parameters = {{Kind::Address, 0}, {Kind::Scalar, 1}};
  kernel.expressions = {{Opcode::Constant, 128, {}, ~Bits(0) - 1},
                        {Opcode::Extent, 128, {0, 1}},
                        {Opcode::Slt, 1, {0, 1}}};
  kernel.requirements = {{2,
                          "\"\\\", caf\xC3\xA9,\n// end of launch description" +
                              std::string(99, ','),
                          {"a", 1, 2}}};
  return {"sm_80", {kernel}};
}

/// The error once `from` has become `to` in a valid description.
static std::string getComplaint(const std::string &from,
                                const std::string &to) {
  std::string json = toJSON(makeProgram());
  Result<ProgramDescription> parsed =
      parseDescription(json.replace(json.find(from), from.size(), to));
  return parsed.failed() ? parsed.getError().message : "";
}

TEST(Description, TravelsInAsciiCommentsOfPTX) {
  ProgramDescription program = makeProgram();
  std::string ptx = embedDescription(program, ".version 8.0");
  EXPECT_TRUE(
      std::ranges::all_of(ptx, [](unsigned char c) { return c < 128; }));
  Result<ProgramDescription> read = extractDescription(ptx);
  ASSERT_FALSE(read.failed());
  EXPECT_EQ(read->kernels[0].requirements[0].message,
            program.kernels[0].requirements[0].message);
  EXPECT_TRUE(read->kernels[0].expressions[0].constant == ~Bits(0) - 1);
  EXPECT_EQ(toJSON(*read), toJSON(program));
  EXPECT_TRUE(extractDescription(ptx.substr(0, ptx.size() / 2)).failed());
}

TEST(Description, RefusesAnotherVersion) {
  EXPECT_NE(
      getComplaint("\"version\":1", "\"version\":2").find("has version 2"),
      std::string::npos);
}

TEST(Description, RefusesNumbersThatPointAtNothing) {
  const char *flaws[][3] = {
      {"[\"slt\",1,0,1]", "[\"slt\",1,0,2]", "'expressions'"},
      {"[\"slt\",1,", "[\"slt\",129,", "'expressions'"},
      {"[\"extent\",128,0,1]", "[\"extent\",128,0,2]", "'expressions'"},
      {"\"condition\":2", "\"condition\":3", "'expressions'"},
      {"[\"scalar\",1,0]", "[\"scalar\",0,0]", "'parameters'"},
      {"[\"scalar\",1,0]", "[\"fault_record\",0,0]", "'parameters'"},
      {"\"strides\":[-1,1]", "\"strides\":[1]", "'strides'"},
      {"\"alignment\":16", "\"alignment\":0", "'alignment'"},
      {"\"bf16\"", "\"f7\"", "'type'"},
  };
  for (auto [from, to, field] : flaws)
    EXPECT_TRUE(getComplaint(from, to).ends_with(field)) << to;
}
