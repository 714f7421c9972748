// The service's errors speak of routes and fields. These say the same to someone at the console.

const WORDS = {
  already_enrolled: "This speaker is enrolled with this passphrase already.",
  channel_required: "This recording has several voices on separate channels. Choose the speaker's, under Options.",
  false_accept_rate_not_permitted: "The key may not ask for so loose a false-accept rate.",
  invalid_key: "This key is unknown, expired or revoked.",
  locked_out: "The speaker was locked out after too many failed tries.",
  method_not_permitted: "The service's settings do not allow this enhancer with this scorer.",
  missing_key: "Sign in first.",
  missing_scope: "This key does not allow that.",
  no_such_channel: "The recording has no such channel. Choose another, under Options.",
  not_enrolled: "This speaker is not enrolled, or not with this passphrase. Check both names, or enrol first.",
  request_too_large: "The file is too large. Shorten or compress it.",
  suspended: "The speaker was suspended.",
  unknown_attempt: "This attempt is no longer on record.",
  unknown_evaluation: "This evaluation no longer exists.",
  unknown_key: "This key no longer exists.",
  unknown_noise: "That noise no longer exists. Choose another.",
  unknown_report: "This report no longer exists.",
};

/** Gives nothing for a code whose own detail is plain enough. */
export const wordsFor = (code) => WORDS[code];

export const inPlainWords = ({ code, detail }) =>
  wordsFor(code) ??
  detail
    .replace(/ See \/docs.*$/, "")
    .replaceAll("Field required", "must be filled in")
    .replaceAll(/\b(String|Input|List) should/g, "must")
    .replaceAll(/`(\w+)[\w.]*`:?/g, (quoted, name) => labelOf(name) ?? quoted);

/** What the page calls the field. */
function labelOf(name) {
  const label = document.querySelector(`[name="${name}"]`)?.closest(".field, fieldset")?.firstChild.textContent;
  return label && `“${label.replace(/ \(.*/, "")}”`;
}
