// The messages inside the server. Each of these files has those to one kind of actor, and ends with
// the variant that lists all that the actor accepts.
#pragma once

#include "core/protocol/messages/common.hpp"
#include "core/protocol/messages/dependency.hpp"
#include "core/protocol/messages/gateway.hpp"
#include "core/protocol/messages/job.hpp"
#include "core/protocol/messages/journal.hpp"
#include "core/protocol/messages/node.hpp"
#include "core/protocol/messages/planner.hpp"
#include "core/protocol/messages/queue.hpp"
