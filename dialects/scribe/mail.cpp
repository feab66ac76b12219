#include "dialects/scribe/mail.hpp"

#include "client/text/escapes.hpp"
#include "core/base/text.hpp"
#include "core/model/status/outcome_text.hpp"
#include "dialects/pbs/status/attributes.hpp"

namespace drover::frontend {
namespace {

/// The text of the mail. It uses Torque's words, since people's mail filters look for them.
std::string mail_body(JobView job) {
  job.status.redact();  // Mail is not encrypted, so the job's paths are left out.
  const JobStatus& status = job.status;
  if (status.array && status.array->is_held_for_failures && !has_ended(status.state)) {
    return fmt::format("Job held, since too many members have failed: {}\n",
                       describe(status.state_counts()));
  }
  if (!has_ended(status.state)) {
    return is_on_node(status.state)
               ? "Begun execution\n"
               : fmt::format("Job requeued: it {}\n", escape_bytes(describe(status.outcome)));
  }
  const Reason reason = status.outcome.reason;
  const bool is_own_end =
      reason == Reason::exited || reason == Reason::signalled || reason == Reason::members;
  std::string text = fmt::format(
      "{}\nJob {}\nExit_status={}\n", is_own_end ? "Execution terminated" : "Aborted by PBS Server",
      status.array ? fmt::format("{}: {} of {} succeeded", to_string(status.state),
                                 status.state_counts()[State::succeeded],
                                 counted(status.state_counts().total(), "member"))
                   : escape_bytes(describe_end(status)),
      pbs::exit_status(status).value());
  for (const auto& [name, value] : pbs::attributes_of(job, "", {})) {
    text += name.starts_with("resources_used.")
                ? fmt::format("{}={}\n", name, std::get<std::string>(value))
                : "";
  }
  return text;
}

}  // namespace

Result<MailMessage> compose_mail(const Notice& notice, const JobDefinition& job,
                                 const NoticeBatch& batch) {
  const MailSettings& settings = batch.mail;
  const std::vector<std::string>& to =
      notice.campaign_end ? notice.campaign_end->to : job.spec.mail.to;
  MailMessage mail{to.empty() ? std::vector{job.owner} : to};
  for (std::string& address : mail.to) {
    DROVER_CHECK(validate_mail_address(address));
    address += address.find('@') == std::string::npos && !settings.domain.empty()
                   ? "@" + settings.domain
                   : "";
  }
  const std::string id = pbs::full_id(notice.job, notice.status.array.has_value(), batch.server);
  const auto hosts = pbs::exec_host(notice.status);
  const std::string campaign = escape_bytes(job.spec.campaign);
  mail.text = fmt::format(
      "{}To: {}\nSubject: {}\nPrecedence: bulk\nAuto-Submitted: auto-generated\nMIME-Version: 1.0\n"
      "Content-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n\n",
      settings.from.empty() ? "" : "From: " + settings.from + "\n", join(mail.to, ",\n "),
      notice.campaign_end ? fmt::format("Campaign {:.200} has ended", campaign) : "PBS JOB " + id);
  if (notice.campaign_end) {
    mail.text += fmt::format("Campaign:   {}\nIts last job has ended: {}\n", campaign,
                             describe(notice.campaign_end->jobs));
    return mail;
  }
  mail.text +=
      fmt::format("PBS Job Id: {}\nJob Name:   {}\n{}{}{}", id, escape_bytes(job.spec.name),
                  campaign.empty() ? "" : fmt::format("Campaign:   {}\n", campaign),
                  hosts ? fmt::format("Exec host:  {:.900}\n", *hosts) : "",
                  mail_body({notice.job, job, notice.status}));
  return mail;
}

}  // namespace drover::frontend
