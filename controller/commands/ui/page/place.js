// Where the reader is, and how a table is filtered and sorted, is all in the address: #topology=web&sort=lag.

export const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const to = (place) => "#" + new URLSearchParams(Object.entries(place).filter(([, value]) => value));

export const near = (changes) => to({ ...here(), ...changes });
