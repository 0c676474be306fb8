// Shows a push, and opens its request on a tap. It caches nothing: a stale page could show a stale request.

addEventListener("install", () => skipWaiting());
addEventListener("activate", (event) => event.waitUntil(clients.claim()));

addEventListener("push", (event) => {
  const { title, ...options } = event.data.json();
  event.waitUntil(registration.showNotification(title, { ...options, renotify: true }));
});

addEventListener("notificationclick", (event) => {
  event.notification.close();
  const url = new URL(`.${event.notification.data.url}`, registration.scope).href;
  event.waitUntil(
    clients.matchAll({ type: "window" }).then(([page]) => (page ? page.navigate(url).then(() => page.focus()) : clients.openWindow(url))),
  );
});
