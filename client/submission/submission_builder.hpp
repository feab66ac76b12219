#pragma once

#include "client/submission/draft.hpp"
