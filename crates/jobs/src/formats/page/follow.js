// The search replaces this file as its trials end. A page that is opened from disk cannot fetch
// anything, so it loads itself again.
const running = document.getElementById("running");

function showAge() {
  const seconds = Math.max(0, Math.round(Date.now() / 1000 - running.dataset.written));
  const age = seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
  running.querySelector("span").textContent = `Its last news is ${age} old.`;
}

showAge();
setInterval(() => {
  const isBeingRead = document.querySelector("details[open]") || !getSelection().isCollapsed;
  if (isBeingRead) showAge();
  else location.reload();
}, 2000);
