#pragma once

// The whole C++ API.
#include "tenfold/accuracy.h"
#include "tenfold/builder.h"
#include "tenfold/custom_call.h"
#include "tenfold/devices.h"
#include "tenfold/error.h"
#include "tenfold/executable.h"
#include "tenfold/literal.h"
#include "tenfold/partition.h"
#include "tenfold/program.h"
#include "tenfold/shape.h"
#include "tenfold/tensorflow.h"
#include "tenfold/text.h"
