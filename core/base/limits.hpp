#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "core/base/units.hpp"

/// The upper bound on every input. The manual's page on limits states them for users.
namespace drover::limits {

inline constexpr Bytes kRequest = mebibytes(256);
inline constexpr Bytes kScript = mebibytes(4);
inline constexpr Bytes kEnvironment = mebibytes(1);
inline constexpr Bytes kArguments = kibibytes(256);
inline constexpr Bytes kLabels = kibibytes(64);
inline constexpr Bytes kConstraints = kibibytes(64);
inline constexpr Bytes kPath = kibibytes(4);
inline constexpr Bytes kName{256};
inline constexpr Bytes kConfigFile = mebibytes(1);
inline constexpr Bytes kJobsFile = mebibytes(512);

inline constexpr size_t kJobsPerSubmission = 1'000'000;
inline constexpr uint32_t kArrayMembers = 10'000'000;
inline constexpr uint32_t kArrayIndex = 2'000'000'000;
inline constexpr size_t kArrayRanges = 100'000;
inline constexpr size_t kDependencies = 200'000;
inline constexpr size_t kMemberwiseDependencies = 100;
/// What a submission's dependencies on steps come to, with one for each job of the step.
inline constexpr size_t kDependenciesPerSubmission = 5'000'000;
inline constexpr size_t kColumns = 1000;
inline constexpr Bytes kRow = kibibytes(64);
inline constexpr size_t kJobsPerRetry = 1'000'000;
inline constexpr double kFactor = 1000;
inline constexpr size_t kChunks = 1000;
inline constexpr size_t kConstraintDepth = 32;
inline constexpr size_t kSharedAlternatives = 64;
inline constexpr size_t kQueuesPerJob = 32;
inline constexpr size_t kExitRules = 16;
inline constexpr size_t kHostFiles = 4;
inline constexpr uint32_t kStepsPerJob = 40'000;
inline constexpr size_t kStepsPerReport = 1000;
inline constexpr uint32_t kNodesPerJob = 2000;
inline constexpr size_t kTransfers = 1000;
inline constexpr size_t kNodeTraits = 256;
inline constexpr size_t kGpusPerNode = 64;
inline constexpr size_t kHosts = 100'000;
inline constexpr size_t kConnectionsPerGuest = 256;
inline constexpr size_t kInvitations = 1000;
inline constexpr Duration kInvitationLifetime = std::chrono::days(30);
inline constexpr Duration kStandingInvitationLifetime = std::chrono::days(3660);
inline constexpr size_t kDepositsPerAccount = 1000;
inline constexpr size_t kPools = 256;
inline constexpr size_t kNodePatterns = 256;
inline constexpr Bytes kHookFile = mebibytes(1);
inline constexpr Bytes kHookMemory = mebibytes(64);
inline constexpr size_t kWebTokensPerUser = 100;
inline constexpr Duration kWebTokenLifetime = std::chrono::days(366);
inline constexpr uint32_t kSamplesPerQuery = 1000;
inline constexpr Bytes kNote = kibibytes(1);
inline constexpr Bytes kRelayedMessage = mebibytes(2);
inline constexpr size_t kIdsPerQuery = 5000;
/// With more jobs waiting than this, forecasts and counts of them go by a sample.
inline constexpr size_t kJobsReadInFull = 20'000;
inline constexpr size_t kRecipients = 100;
inline constexpr size_t kPastJobs = 2'000'000;
inline constexpr uint64_t kFirstJobNumber = 1'000'000'000'000;
inline constexpr size_t kQueues = 256;
inline constexpr size_t kReservations = 1024;
inline constexpr size_t kReservationNames = 10'000;
inline constexpr uint32_t kPromises = 100'000;
inline constexpr int64_t kBoost = 1'000'000'000'000;
inline constexpr uint32_t kRetries = 1000;
inline constexpr uint32_t kCores = 1'000'000;
inline constexpr uint64_t kAmount = uint64_t{1} << 50U;
inline constexpr int32_t kLowestPriority = -1024;
inline constexpr int32_t kHighestPriority = 1023;
inline constexpr Duration kDuration = std::chrono::days(36'500);
inline constexpr Time kLatestTime{std::chrono::days(79'989)};

}  // namespace drover::limits
