// What outlasts a reload: who you are, where you are, and what you have read. Each browser tab has
// its own, so that two tabs can be two people.

const KEY = "askfirst-demo";

function stored() {
  try {
    return JSON.parse(sessionStorage.getItem(KEY));
  } catch {
    return null; // storage is blocked
  }
}

// `read` has the time of the last message seen, by persona and channel.
export const session = { me: "", place: null, read: {}, ...stored() };

export function saveSession() {
  try {
    sessionStorage.setItem(KEY, JSON.stringify(session));
  } catch {
    // Without storage the page still works, and starts afresh on a reload.
  }
}
