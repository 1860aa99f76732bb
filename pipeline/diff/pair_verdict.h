// The rows of `diff`, whose two sides need not have the same shape or both be there.
#pragma once

#include "pipeline/engine/judge.h"

namespace dumpdiff {

// A failing row says where its first wrong element is and which tolerance would have passed, or else which change of
// shape makes the values match.
void JudgeAnyPair(const Tensor& golden, const Tensor& tested, const Subject& subject, const Judge& judge, Row& row);

// A FAIL and a SKIP.
void JudgeLoneGolden(const Tensor& golden, const Subject& subject, const Judge& judge, Row& row);
void JudgeLoneTested(const Tensor& tested, const Judge& judge, Row& row);

}  // namespace dumpdiff
