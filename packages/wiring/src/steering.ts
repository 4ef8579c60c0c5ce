import { isDeepStrictEqual } from 'node:util';
import { type NodeAddress, RingwayError } from '@ringway/contract';
import { closedError, type Fleet, type FleetSteering } from '@ringway/core';
import {
  type Configuration,
  checkBackup,
  type FleetUrl,
  LAYOUT_READERS,
  PACE_READERS,
  type RouterSettings,
  readOptions,
} from '@ringway/options';
import { isBarred } from './logins.ts';
import { refuseSameServers } from './same-servers.ts';

/** Carries out a change to `nodes`, and resolves once reads use them. `given` are the settings that come with it. */
export interface Changer {
  change(nodes: readonly NodeAddress[], given: RouterSettings): Promise<void>;
}

/** Turns the URLs given to a running cache into changes of its fleet. What a URL leaves out stays as it is. */
export function steeringOf(
  fleet: Fleet,
  configuration: Configuration,
  changer: Changer,
  onStop: () => void,
): FleetSteering {
  const { settings } = configuration;
  /** A node of the last URL that this process was given. */
  let lastGiven = configuration.nodes[0] as NodeAddress;
  let isStopped = false;
  return {
    async setNodes(url, options) {
      if (isStopped) throw closedError();
      const { layout, route } = fleet;
      const like = layout.spec.nodes.find((node) => !isBarred(node)) ?? lastGiven;
      const { nodes, parameters } = readNodes(configuration, url, 'setNodes', like);
      const given = { ...readOptions(PACE_READERS, options, 'setNodes'), ...parameters };
      for (const [name, value] of Object.entries(given)) {
        if (name in LAYOUT_READERS || name in PACE_READERS) continue;
        if (isDeepStrictEqual(value, settings[name as keyof RouterSettings])) continue;
        const live = Object.keys(LAYOUT_READERS).join(', ');
        throw new RingwayError('INVALID_OPTION', `${name} cannot change while running; the nodes, ${live} can`);
      }
      checkBackup({ ...settings, ...given });
      const primaries = route.nodes.filter(({ id }) => id === layout.topology.members[0]?.id).map(({ name }) => name);
      refuseSameServers(layout.spec.nodes, nodes, primaries);
      lastGiven = nodes[0] as NodeAddress;
      await changer.change(nodes, given);
    },
    stop() {
      isStopped = true;
      onStop();
    },
  };
}

/** Reads a URL for a running fleet. A bare list of hosts means more nodes `like` the ones that it has. */
export function readNodes(
  configuration: Configuration,
  url: FleetUrl,
  what: string,
  like: NodeAddress,
): { nodes: NodeAddress[]; parameters: RouterSettings } {
  const lists = [url].flat();
  const isBare =
    lists.length > 0 && lists.every((list) => typeof list === 'string' && /\S/.test(list) && !/:\/\/|@/.test(list));
  if (!isBare || like.backend === 'memory') {
    const read = configuration.readUrl(url, what, like.protocol);
    configuration.checkTls(read.nodes);
    return read;
  }
  const { nodes, parameters } = configuration.readUrl(
    `${like.backend}://${lists.join(',').trim()}`,
    what,
    like.protocol,
  );
  const { tls, username, password, loginProviders, database, group, family } = like;
  return {
    nodes: nodes.map((node) => ({
      ...(family && { family }),
      ...node,
      tls,
      username,
      password,
      loginProviders,
      database: node.database || database,
      ...(group && { group }),
    })),
    parameters,
  };
}
