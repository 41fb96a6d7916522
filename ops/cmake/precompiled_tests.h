// What precompiled.h is for the product, for the tests.

#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "ops/cmake/precompiled.h"
