import { CONFIRMED, type PlantedFaults, theme } from '../planted-fault.ts';

export default {
  'tier-ticket': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('overtakenRead')],
    edits: [['core/src/cache/tier/local-tier.ts', '[this.#stripeOf(key), ...stripes]', '[]']],
  },
  'tier-emptied-on-bus-loss': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('busBlinks')],
    edits: [['core/src/cache/tier/coherence.ts', 'this.#tier.empty();', '']],
  },
  'ticket-from-before-emptying': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('busBlinks')],
    edits: [['core/src/cache/tier/local-tier.ts', ' || sequence < this.#emptiedAt', '']],
  },
  'waiting-for-the-publish': {
    family: 'races',
    breaks: CONFIRMED,
    needs: [theme('exitAfterWrite')],
    edits: [
      [
        'core/src/cache/tier/copies.ts',
        'return this.coherence?.announce(keys);',
        'void this.coherence?.announce(keys);',
      ],
    ],
  },
} satisfies PlantedFaults;
